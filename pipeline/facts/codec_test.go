package facts

import (
	"bytes"
	"encoding/hex"
	"math/rand"
	"reflect"
	"strconv"
	"testing"

	"spanledger/schema"
)

// randomize fills every field, so that one that the codec leaves out fails the round trip.
func randomize(random *rand.Rand, v reflect.Value) {
	if v.Kind() != reflect.Struct && random.Intn(3) == 0 {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			randomize(random, field)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		randomize(random, v.Elem())
	case reflect.Slice:
		n := 1 + random.Intn(4)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			randomize(random, v.Index(i))
		}
	case reflect.Array:
		v.Index(0).SetUint(uint64(random.Intn(5)))
	case reflect.String:
		v.SetString(strconv.Itoa(random.Intn(30)))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Float64:
		v.SetFloat(random.NormFloat64())
	case reflect.Int64:
		v.SetInt(int64(random.Uint64()) >> random.Intn(64) * []int64{1, 1e3, 1e9}[random.Intn(3)])
	case reflect.Uint8: // a kind or a verdict
		v.SetUint(uint64(random.Intn(4)))
	default:
		v.SetUint(random.Uint64() >> 16)
	}
}

func randomSet(seed int64) (set Set) {
	randomize(rand.New(rand.NewSource(seed)), reflect.ValueOf(&set).Elem())
	return set
}

func TestRoundTrip(t *testing.T) {
	var codec Codec
	for seed := range int64(500) {
		set := randomSet(seed)
		data := codec.Append(nil, &set)
		if !bytes.Equal(data, new(Codec).Append(nil, &set)) {
			t.Fatalf("seed %d: the bytes depend on what the codec wrote before", seed)
		}
		var got Set
		err := codec.Decode(data, &got)
		clear(data)
		if err != nil || !reflect.DeepEqual(got, set) {
			t.Fatalf("seed %d: %v\ngot  %+v\nwant %+v", seed, err, got, set)
		}
	}
}

func TestDamagedBytes(t *testing.T) {
	var codec Codec
	random := rand.New(rand.NewSource(1))
	for seed := range int64(30) {
		set := randomSet(seed)
		data := codec.Append(nil, &set)
		for i := range data {
			var got Set
			if err := codec.Decode(data[:i], &got); err == nil || !reflect.DeepEqual(got, Set{}) {
				t.Fatalf("seed %d: %d of %d bytes give %v and %+v", seed, i, len(data), err, got)
			}
			damaged := bytes.Clone(data)
			damaged[i] = byte(random.Intn(256))
			_ = codec.Decode(damaged, &got) // it may still be a set, and must not panic
		}
	}
}

func storedExample() *Set {
	origin := &Origin{Scope: "app", Context: schema.Context{Service: "shop"}}
	return &Set{Spans: []Span{
		{ID: schema.SpanID{2}, Parent: schema.SpanID{1}, Start: 1e18, End: 1e18 + 5e6, Kind: schema.KindLLM, Origin: origin, Details: Details{
			Flags: Request, Model: "gpt-4o", Usage: schema.Usage{Input: 900, Output: 20}, ResponseID: HashID("chatcmpl-1"),
		}},
		{ID: schema.SpanID{1}, Start: 1e18 - 1, End: 1e18 + 6e6, Kind: schema.KindAgent, Origin: origin, Details: Details{Agent: "app"}},
	}}
}

// Stored facts outlive the build that wrote them: a change here needs a new format version.
func TestStoredFormIsStable(t *testing.T) {
	const want = "0102b380a8d6b9070a0000010200000000000000010100000000000000010103617070010473686f70000000000000" +
		"00000f0801066770742d346f0384071401f8dd793a8db4010182b6dc050000030002018010020000"
	if got := hex.EncodeToString(new(Codec).Append(nil, storedExample())); got != want {
		t.Errorf("the stored form is %s", got)
	}
}

func TestCommonIssuersDiffer(t *testing.T) {
	ids := []string{"chatcmpl-1", "resp_1", "msg_1", "gen-1", "run-1", "lc_run-1", "aitxt-1", "call_1", "toolu_1", "fc_1", "1"}
	for _, x := range ids {
		for _, y := range ids {
			if HashID(x).Contradicts(HashID(y+"2")) != (x == y) {
				t.Errorf("%s and %s2 are misjudged", x, y)
			}
		}
	}
}

func BenchmarkCodec(b *testing.B) {
	var codec Codec
	var data []byte
	var into Set
	set := storedExample()
	b.ReportAllocs()
	for b.Loop() {
		into.Reset()
		data = codec.Append(data[:0], set)
		if err := codec.Decode(data, &into); err != nil {
			b.Fatal(err)
		}
	}
}
