package query

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"spanledger/schema"
)

func storedSpanID(number int) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(number)))
}

// randomForest has a call on each span. Parents are drawn freely, so that some are missing and some form cycles.
func randomForest(random *rand.Rand, count int) *storedTrace {
	stored := &storedTrace{summary: &summaryRow{}}
	calls := &stored.calls
	calls.kind, calls.flags = slices.Repeat([]uint8{uint8(schema.CallLLM)}, count), make([]uint8, count)
	calls.labels, calls.price = make([]string, count), make([]string, count)
	calls.duration, calls.cost = make([]uint64, count), slices.Repeat([]uint64{1}, count)
	zeros := make([]uint32, count)
	calls.step, calls.input, calls.output, calls.cacheRead, calls.cacheWrite, calls.reasoning = zeros, zeros, zeros, zeros, zeros, zeros
	for number := 1; number <= count; number++ {
		calls.spanID = append(calls.spanID, storedSpanID(number))
		for copy := range 1 + random.IntN(2) {
			stored.spans = append(stored.spans, spanRow{
				id: storedSpanID(number), parentID: storedSpanID(random.IntN(count + 3)), start: random.Int64N(5), copy: uint16(copy),
			})
		}
	}
	return stored
}

func TestAnyParentIDsGiveOneConsistentTree(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		count := 1 + random.IntN(20)
		stored := randomForest(random, count)
		tree := stored.tree()
		if len(tree) != count {
			t.Fatalf("seed %d: %d of %d spans are in the tree", seed, len(tree), count)
		}
		var path []*TreeSpan
		for i, span := range tree {
			if path = append(path[:span.Depth], span); span.Depth > 0 && string(span.ParentSpanID) != path[span.Depth-1].SpanID.String() {
				t.Fatalf("seed %d: span %s is not listed under its parent", seed, span.SpanID)
			}
			if (span.Detached != "") != (span.Depth == 0 && span.ParentSpanID != "") {
				t.Fatalf("seed %d: span %s at depth %d is detached as %q", seed, span.SpanID, span.Depth, span.Detached)
			}
			size := 1
			for i+size < count && tree[i+size].Depth > span.Depth {
				size++
			}
			if span.Subtree.cost != schema.Money(size) {
				t.Fatalf("seed %d: %d spans from %s cost %d", seed, size, span.SpanID, span.Subtree.cost)
			}
		}

		shuffled := *stored
		shuffled.spans = slices.Clone(stored.spans)
		random.Shuffle(len(shuffled.spans), func(i, j int) { shuffled.spans[i], shuffled.spans[j] = shuffled.spans[j], shuffled.spans[i] })
		if !slices.EqualFunc(tree, shuffled.tree(), func(a, b *TreeSpan) bool { return a.SpanID == b.SpanID && a.Depth == b.Depth }) {
			t.Fatalf("seed %d: the tree depends on the order of the rows", seed)
		}
	}
}

func TestContentsPastTheBudgetAreLeftOutAndFlagged(t *testing.T) {
	stored := randomForest(rand.New(rand.NewPCG(1, 0)), 3)
	stored.contents = map[uint64]string{0: strings.Repeat("x", 100)}
	for i := range stored.spans {
		row := &stored.spans[i]
		row.shape = string(schema.AppendShape(schema.AppendShape(nil, "prompt", schema.TypeString, true), "model", schema.TypeString, false))
		row.origin, row.values = "{}", string(schema.AppendField(schema.AppendField(nil, storedSpanID(0)), "m"))
	}
	tree, restorer := stored.tree(), stored.restorer()
	restorer.budget = 150
	if _, err := restorer.restoreTree(tree); err != nil {
		t.Fatal(err)
	}
	for i, span := range tree {
		_, hasPrompt := span.Attributes["prompt"]
		if omitted := i == 2; span.ContentsOmitted != omitted || hasPrompt == omitted || span.Attributes["model"].Text != "m" {
			t.Errorf("span %d: %+v", i, span.SpanDetail)
		}
	}
}

func BenchmarkTreeOf10000Spans(b *testing.B) {
	stored := randomForest(rand.New(rand.NewPCG(1, 0)), 10_000)
	b.ReportAllocs()
	for b.Loop() {
		stored.tree()
	}
}
