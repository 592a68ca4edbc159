package otlp

// form is how a JSON value becomes a protobuf field: a scalar, or from formTraces on, a message.
type form uint8

const (
	formUnknown form = iota
	formString
	formBytes
	formBool
	formInt
	formDouble
	formTime
	formFlags
	formTraceID
	formSpanID
	formSpanKind
	formStatusCode

	formTraces
	formLogs
	formResourceSpans
	formResourceLogs
	formScopeSpans
	formScopeLogs
	formResource
	formScope
	formSpan
	formLog
	formEvent
	formLink
	formStatus
	formAttr
	formValue
	formArray
	formMap
)

// isFraming reports whether a message only leads to spans or log records, so that a fault in it fails the request.
func (f form) isFraming() bool { return formTraces <= f && f <= formScopeLogs }

// ownsFaults reports whether a fault anywhere inside a message is marked on it.
func (f form) ownsFaults() bool { return formResource <= f && f <= formLog }

type jsonField struct {
	tag      byte
	form     form
	repeated bool
}

func one(tag byte, f form) jsonField  { return jsonField{tag: tag, form: f} }
func many(tag byte, f form) jsonField { return jsonField{tag: tag, form: f, repeated: true} }

// fieldOf finds a field by its lowerCamelCase name. Fields that the decoder does not read are unknown.
func fieldOf(message form, name string) jsonField {
	switch message {
	case formAttr:
		return either(name, "key", one(attrKey, formString), "value", one(attrValue, formValue))
	case formValue:
		return valueField(name)
	case formSpan:
		return spanField(name)
	case formLog:
		return logField(name)
	case formEvent:
		return eventField(name)
	case formLink:
		return linkField(name)
	case formScope:
		return scopeField(name)
	case formStatus:
		return either(name, "code", one(statusCode, formStatusCode), "message", one(statusMessage, formString))
	case formArray:
		return only(name, "values", many(listItem, formValue))
	case formMap:
		return only(name, "values", many(listItem, formAttr))
	case formResource:
		return only(name, "attributes", many(resourceAttr, formAttr))
	default:
		return framingField(message, name)
	}
}

func framingField(message form, name string) jsonField {
	resource, scope := one(groupOrigin, formResource), one(groupOrigin, formScope)
	switch message {
	case formTraces:
		return only(name, "resourceSpans", many(requestGroup, formResourceSpans))
	case formLogs:
		return only(name, "resourceLogs", many(requestGroup, formResourceLogs))
	case formResourceSpans:
		return either(name, "resource", resource, "scopeSpans", many(groupMember, formScopeSpans))
	case formResourceLogs:
		return either(name, "resource", resource, "scopeLogs", many(groupMember, formScopeLogs))
	case formScopeSpans:
		return either(name, "scope", scope, "spans", many(groupMember, formSpan))
	default:
		return either(name, "scope", scope, "logRecords", many(groupMember, formLog))
	}
}

func only(name, want string, field jsonField) jsonField {
	if name == want {
		return field
	}
	return jsonField{}
}

func either(name, first string, a jsonField, second string, b jsonField) jsonField {
	if name == first {
		return a
	}
	return only(name, second, b)
}

func valueField(name string) jsonField {
	switch name {
	case "stringValue":
		return one(valueString, formString)
	case "intValue":
		return one(valueInt, formInt)
	case "doubleValue":
		return one(valueDouble, formDouble)
	case "boolValue":
		return one(valueBool, formBool)
	case "arrayValue":
		return one(valueArray, formArray)
	case "kvlistValue":
		return one(valueMap, formMap)
	default:
		return only(name, "bytesValue", one(valueBytes, formBytes))
	}
}

func spanField(name string) jsonField {
	switch name {
	case "traceId":
		return one(spanTraceID, formTraceID)
	case "spanId":
		return one(spanID, formSpanID)
	case "parentSpanId":
		return one(spanParentID, formSpanID)
	case "traceState":
		return one(spanState, formString)
	case "name":
		return one(spanName, formString)
	case "kind":
		return one(spanKind, formSpanKind)
	case "startTimeUnixNano":
		return one(spanStart, formTime)
	case "endTimeUnixNano":
		return one(spanEnd, formTime)
	case "attributes":
		return many(spanAttr, formAttr)
	case "events":
		return many(spanEvent, formEvent)
	case "links":
		return many(spanLink, formLink)
	case "status":
		return one(spanStatus, formStatus)
	default:
		return only(name, "flags", one(spanFlags, formFlags))
	}
}

func logField(name string) jsonField {
	switch name {
	case "timeUnixNano":
		return one(logTime, formTime)
	case "observedTimeUnixNano":
		return one(logObserved, formTime)
	case "traceId":
		return one(logTraceID, formTraceID)
	case "spanId":
		return one(logSpanID, formSpanID)
	case "eventName":
		return one(logEventName, formString)
	default:
		return either(name, "body", one(logBody, formValue), "attributes", many(logAttr, formAttr))
	}
}

func eventField(name string) jsonField {
	if name == "attributes" {
		return many(eventAttr, formAttr)
	}
	return either(name, "timeUnixNano", one(eventTime, formTime), "name", one(eventName, formString))
}

func linkField(name string) jsonField {
	if name == "attributes" {
		return many(linkAttr, formAttr)
	}
	return either(name, "traceId", one(linkTraceID, formTraceID), "spanId", one(linkSpanID, formSpanID))
}

func scopeField(name string) jsonField {
	if name == "attributes" {
		return many(scopeAttr, formAttr)
	}
	return either(name, "name", one(scopeName, formString), "version", one(scopeVersion, formString))
}
