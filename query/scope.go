package query

import "time"

// Scope is a project and a half-open range of time.
type Scope struct {
	Project  string
	From, To time.Time
}

func (s Scope) window(args *params) window {
	return window{
		project: args.text(s.Project), from: args.time(s.From), to: args.time(s.To),
		fromMicros: args.micros(s.From), toMicros: args.micros(s.To),
	}
}
