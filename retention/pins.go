package retention

import (
	"context"

	"spanledger/query"
	"spanledger/schema"
)

// Pin makes sampling keep a trace, or lets go of it. It says what the trace has lost already, or returns
// query.ErrNoTrace. An erased trace has nothing to keep, and takes no pin.
func (k *Keeper) Pin(ctx context.Context, project string, id schema.TraceID, pinned bool) (query.Retention, error) {
	trace, err := k.reader.Trace(ctx, project, id, query.TreeNone)
	if err != nil {
		return query.Retention{}, err
	}
	if trace.Removed != nil && trace.Removed.Reason == query.RemovedErased {
		return trace.Retention, nil
	}
	trace.Pinned = pinned
	return trace.Retention, k.store.SetPin(ctx, project, id, trace.Start, pinned)
}

// Pins lists a project's pins, latest first, and says whether there are more.
func (k *Keeper) Pins(ctx context.Context, project string) (pins []query.Pin, cut bool, err error) {
	return k.reader.Pins(ctx, project)
}
