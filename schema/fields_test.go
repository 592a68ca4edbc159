package schema

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// awkwardText is made of the bytes that the stored form gives a meaning.
var awkwardText = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]byte{0xff, 0, 1, 'a'}), 0, 6), func(b []byte) string { return string(b) })

func TestNotesReadBackWhateverBytesTheyHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOf(awkwardText).Draw(t, "values")
		var stored, list []byte
		for _, value := range values {
			stored = AppendField(stored, value)
		}
		want := make([]Note, rapid.IntRange(1, 3).Draw(t, "notes"))
		for i := range want {
			want[i] = Note{rapid.Int64().Draw(t, "time"), awkwardText.Draw(t, "name"), awkwardText.Draw(t, "link"), "", string(stored)}
			list = want[i].Append(list)
		}
		got, err := ParseNotes(string(list))
		if err != nil || !slices.Equal(got, want) || !slices.Equal(SplitFields(got[0].Values), values) {
			t.Fatalf("read %#v, error %v", got, err)
		}
	})
}
