package query

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Time zones work in a container that has none installed.

	"spanledger/schema"
)

// DefaultRange is how far back a request with no start looks.
const DefaultRange = 24 * time.Hour

var (
	unixSeconds  = regexp.MustCompile(`^\d{1,11}(\.\d{1,9})?$`)
	relativeTime = regexp.MustCompile(`^now(?:([-+ ])(\w+))?$`)
	// An unescaped plus sign in a URL arrives as a space.
	spacedOffset = regexp.MustCompile(`(:\d\d(?:\.\d+)?) (\d\d:\d\d)$`)
	lengthPart   = regexp.MustCompile(`^(\d{1,6})([smhdw])`)
)

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02 15:04:05Z07:00",
	"2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", "2006-01-02 15:04",
}

// ParseTime reads RFC 3339, a date, Unix seconds, "now" or a form like "now-24h". A time with no offset is in
// location, or in UTC if that is nil. Param names the parameter in errors.
func ParseTime(param, text string, now time.Time, location *time.Location) (time.Time, error) {
	text, location = strings.TrimSpace(text), cmp.Or(location, time.UTC)
	if unixSeconds.MatchString(text) {
		whole, fraction, _ := strings.Cut(text, ".")
		seconds, _ := strconv.ParseInt(whole, 10, 64)
		nanos, _ := strconv.ParseInt((fraction + "000000000")[:9], 10, 64)
		return time.Unix(seconds, nanos).UTC(), nil
	}
	if match := relativeTime.FindStringSubmatch(text); match != nil {
		if seconds, ok := parseSeconds(match[2]); ok {
			if match[1] == "-" {
				seconds = -seconds
			}
			return time.Unix(now.Unix()+seconds, int64(now.Nanosecond())).In(now.Location()), nil
		}
	}
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return firstInstant(date.Unix(), location), nil
	}
	absolute := spacedOffset.ReplaceAllString(strings.ToUpper(text), "$1+$2")
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, absolute, location); err == nil {
			return t, nil
		}
	}
	return time.Time{}, badParam(param, "%.80q is no time: use RFC 3339, a date, Unix seconds or a form like now-24h", text)
}

// ParseRange reads a half-open range. It ends now if to is empty, and is DefaultRange long if from is empty.
func ParseRange(from, to string, now time.Time, location *time.Location) (start, end time.Time, err error) {
	if end, err = ParseTime("to", cmp.Or(to, "now"), now, location); err != nil {
		return start, end, err
	}
	start = end.Add(-DefaultRange)
	if from != "" {
		if start, err = ParseTime("from", from, now, location); err != nil {
			return start, end, err
		}
	}
	return start, end, checkRange(start, end)
}

func checkRange(from, to time.Time) error {
	if to.Before(from) {
		return badParam("from", "the range starts at %s, after its end at %s", from.Format(time.RFC3339), to.Format(time.RFC3339))
	}
	return nil
}

// ParseLocation reads an IANA time zone name. The empty name is UTC.
func ParseLocation(name string) (*time.Location, error) {
	location, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, badParam("tz", "unknown time zone %.80q: use a name like Europe/Berlin or UTC", name)
	}
	return location, nil
}

// parseSeconds reads a length of time such as 90s, 1h30m or 2w.
func parseSeconds(text string) (seconds int64, ok bool) {
	units := map[string]int64{"s": 1, "m": 60, "h": hourSeconds, "d": schema.SecondsPerDay, "w": weekSeconds}
	for text != "" {
		match := lengthPart.FindStringSubmatch(text)
		if match == nil {
			return 0, false
		}
		count, _ := strconv.ParseInt(match[1], 10, 64)
		seconds, text = seconds+count*units[match[2]], text[len(match[0]):]
	}
	return seconds, true
}
