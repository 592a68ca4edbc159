package otlp

import "spanledger/schema"

// readLog fills d.log. Ids and times are optional in a log record.
func (d *Decoder) readLog(message string, latest int64) fault {
	r := &d.log
	*r = schema.LogRecord{Body: schema.Value{Type: schema.TypeEmpty}}
	d.values.reset()
	d.attrs = d.attrs[:0]
	f := fields{message: message}
	if len(message) > MaxSpanBytes {
		f.fault = faultBytes
	}
	var observed int64
	traceOK, spanOK := true, true
	for f.next() {
		switch f.tag {
		case logTime:
			r.Time = int64(f.number)
		case logObserved:
			observed = int64(f.number)
		case logTraceID:
			traceOK = readID(r.TraceID[:], f.text())
		case logSpanID:
			spanOK = readID(r.SpanID[:], f.text())
		case logEventName:
			r.EventName = f.text()
		case logBody:
			if f.fault == sound {
				f.fault = d.values.read(&r.Body, f.text())
			}
		case logAttr:
			if f.fault == sound {
				f.fault = d.values.addAttr(&d.attrs, f.text())
			}
		}
	}
	r.Attrs = d.attrs
	nameEvent(r)
	switch {
	case f.fault != sound:
		return f.fault
	case !traceOK:
		return faultTraceID
	case !spanOK:
		return faultSpanID
	default:
		return settleLogTime(r, observed, latest)
	}
}

func nameEvent(r *schema.LogRecord) {
	for i := 0; r.EventName == "" && i < len(r.Attrs); i++ {
		if attr := &r.Attrs[i]; attr.Key == "event.name" && attr.Value.Type == schema.TypeString {
			r.EventName = attr.Value.Text
		}
	}
}

// settleLogTime takes the observed time where the record's own is missing or impossible.
func settleLogTime(r *schema.LogRecord, observed, latest int64) fault {
	if observed != 0 && checkTime(r.Time, latest) != sound {
		r.Time = observed
	}
	if r.Time == 0 || r.TraceID.IsZero() {
		return sound
	}
	return checkTime(r.Time, latest)
}
