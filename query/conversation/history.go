package conversation

import (
	"slices"

	"spanledger/schema"
)

// History is everything that one model call was sent and wrote.
type History struct {
	span schema.SpanID
	// said is the keys of the parts, sorted.
	said []uint64
}

// History remembers a model call's messages, for the calls that follow it.
func (c *Content) History(span schema.SpanID) History {
	history := History{span: span}
	for _, message := range slices.Concat(c.Input, c.Output) {
		for _, part := range message.Parts {
			history.said = append(history.said, part.key)
		}
	}
	slices.Sort(history.said)
	return history
}

// Continue finds the earlier call whose messages this one repeats most of, and marks those messages. Of calls that
// do equally well, the first that is given wins.
func (c *Content) Continue(earlier ...History) {
	own := (&Content{Input: c.Input}).History(schema.SpanID{})
	var best History
	most := 0
	for _, history := range earlier {
		if count := countShared(own.said, history.said); count > most {
			best, most = history, count
		}
	}
	// Counting lets a loop say the same thing again, and still have it new.
	left := make(map[uint64]int, len(best.said))
	for _, key := range best.said {
		left[key]++
	}
	for i, message := range c.Input {
		if c.Input[i].Repeated = take(left, message.Parts); c.Input[i].Repeated {
			c.Previous = best.span
		}
	}
}

func countShared(a, b []uint64) (count int) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			a, b, count = a[1:], b[1:], count+1
		}
	}
	return count
}

// take reports whether all the parts are left. Reasoning need not be, since some dialects record it only when it is sent back.
func take(left map[uint64]int, parts []Part) bool {
	found, missed := false, false
	for _, part := range parts {
		if left[part.key] > 0 {
			left[part.key]--
			found = true
		} else if part.Type != PartReasoning {
			missed = true
		}
	}
	return found && !missed
}

// OmitRepeated leaves only what is new in the input, so that a run's contents grow no faster than the run.
func (c *Content) OmitRepeated() {
	var fresh []Message
	for _, message := range c.Input {
		if !message.Repeated {
			fresh = append(fresh, message)
		}
	}
	c.Omitted, c.Input = c.Omitted+len(c.Input)-len(fresh), fresh
}

// OmitHistory leaves the last message of the input and of the output: an agent's task, and its answer.
func (c *Content) OmitHistory() {
	for _, list := range []*[]Message{&c.Input, &c.Output} {
		if earlier := len(*list) - 1; earlier > 0 {
			c.Omitted, *list = c.Omitted+earlier, []Message{(*list)[earlier]}
		}
	}
}
