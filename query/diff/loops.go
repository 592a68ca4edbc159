package diff

// A loop has a body of up to maxBody steps, and at least minRounds rounds.
const (
	maxBody   = 12
	minRounds = 3
)

// foldLoops makes pairs of the matches, and shows the body of each loop once.
func foldLoops(matches []match) (pairs []Pair) {
	for len(matches) > 0 {
		length, rounds := longestLoop(matches)
		for position, first := range matches[:length] {
			pair := first.pair()
			if rounds > 1 {
				pair.Loop = &Loop{Rounds: rounds, Length: length, Position: position}
			}
			for round := 1; round < rounds; round++ {
				again := matches[round*length+position]
				pair.Loop.Varies = first.a.absorb(again.a) || pair.Loop.Varies
				pair.Loop.Varies = first.b.absorb(again.b) || pair.Loop.Varies
			}
			pairs = append(pairs, pair)
		}
		matches = matches[length*rounds:]
	}
	return pairs
}

// longestLoop finds the loop that covers most of the first matches. With none, it is one round of one match.
func longestLoop(matches []match) (length, rounds int) {
	length, rounds = 1, 1
	for body := 1; body <= maxBody; body++ {
		end := body
		for end < len(matches) && matches[end].repeats(matches[end-body]) {
			end++
		}
		if count := end / body; count >= minRounds && count*body > length*rounds {
			length, rounds = body, count
		}
	}
	return length, rounds
}

// repeats lets the steps of only one run vary, as a search does that is tried in other words. An error, or what
// changed between the runs, is never folded away.
func (m match) repeats(earlier match) bool {
	switch change := m.change(); {
	case change != earlier.change():
		return false
	case change == Added:
		return m.b.resembles(earlier.b)
	case change == Missing:
		return m.a.resembles(earlier.a)
	default:
		return m.a.equals(earlier.a) && m.b.equals(earlier.b)
	}
}

func (s *sketch) resembles(other *sketch) bool {
	a, b := s.step, other.step
	return s.place == other.place && a.Agent == b.Agent && a.Model == b.Model && a.Action == b.Action && (a.Error == "") == (b.Error == "")
}

// absorb adds a later round's figures to the step, and reports whether that round differs.
func (s *sketch) absorb(again *sketch) (differs bool) {
	if s == nil {
		return false
	}
	s.step.Tokens += again.step.Tokens
	s.step.Cost += again.step.Cost
	s.step.UnpricedCalls += again.step.UnpricedCalls
	s.step.DurationMS += again.step.DurationMS
	return !s.equals(again)
}

func (m match) pair() Pair {
	pair := Pair{Change: m.change()}
	if m.a != nil {
		pair.A = m.a.step
	}
	if m.b != nil {
		pair.B = m.b.step
	}
	if pair.Change == Changed {
		for i, field := range pair.A.Fields() {
			if m.a.fields[i] != m.b.fields[i] {
				pair.Changed = append(pair.Changed, field.Name)
			}
		}
	}
	return pair
}
