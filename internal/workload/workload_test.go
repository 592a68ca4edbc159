package workload

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

func generate(t *testing.T, plan Plan) (all []byte, totals Totals) {
	t.Helper()
	var spans int64
	totals, err := Generate(plan, func(record Record) error {
		all, spans = append(all, record.Value...), spans+int64(record.Spans)
		return nil
	})
	if err != nil || spans != totals.AllSpans {
		t.Fatalf("sent %d of %d spans, error %v", spans, totals.AllSpans, err)
	}
	return all, totals
}

func TestShapesHaveTheirStatedSizes(t *testing.T) {
	for shape, bytesPerSpan := range map[Shape][2]int64{
		Metadata: {270, 370}, Chat: {1800, 2500}, Coding: {10_000, 25_000}, Shared: {300, 480},
	} {
		plan := Plan{Shape: shape, Seed: 1, Spans: 3000, Start: time.Unix(1_790_000_000, 0)}
		first, totals := generate(t, plan)
		if size := int64(len(first)) / totals.AllSpans; size < bytesPerSpan[0] || size > bytesPerSpan[1] {
			t.Errorf("%s has %d bytes a span", shape.Name, size)
		}
		if again, _ := generate(t, plan); !bytes.Equal(first, again) {
			t.Errorf("%s differs under one seed", shape.Name)
		}
	}
}

func TestTextCompressesLikeProse(t *testing.T) {
	g := &generator{random: rand.New(rand.NewPCG(1, 1)), words: newVocabulary()}
	text := []byte(g.prose(1 << 20))
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	if ratio := float64(len(text)) / float64(len(encoder.EncodeAll(text, nil))); ratio < 2.2 || ratio > 3.2 {
		t.Errorf("text compresses %.2f times", ratio)
	}
}
