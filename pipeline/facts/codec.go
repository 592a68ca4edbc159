package facts

import "encoding/json"

// Codec writes and reads the stored form of a Set.
type Codec struct{}

// Append appends the stored form of set.
func (c *Codec) Append(dst []byte, set *Set) []byte {
	data, _ := json.Marshal(set)
	return append(dst, data...)
}

// Decode appends the facts in data to into.
func (c *Codec) Decode(data []byte, into *Set) error {
	var set Set
	err := json.Unmarshal(data, &set)
	into.Spans = append(into.Spans, set.Spans...)
	into.Events = append(into.Events, set.Events...)
	into.Scores = append(into.Scores, set.Scores...)
	return err
}
