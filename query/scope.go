package query

import "time"

// longRange is the length past which a scan gains more from being cut up than it costs to plan the pieces.
const longRange = 2 * 24 * time.Hour

// Scope is a project and a half-open range of time.
type Scope struct {
	Project  string
	From, To time.Time
}

func (s Scope) long() bool { return s.To.Sub(s.From) > longRange }

func (s Scope) window(args *params) window {
	return window{
		project: args.text(s.Project), from: args.time(s.From), to: args.time(s.To),
		fromMicros: args.micros(s.From), toMicros: args.micros(s.To), long: s.long(),
		fromKey: args.seconds(s.From), toKey: args.seconds(s.To.Add(time.Second - time.Microsecond)),
	}
}
