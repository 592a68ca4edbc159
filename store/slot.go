package store

import (
	"math"
	"time"

	"spanledger/schema"
)

// Hour is the start of an hour, in Unix seconds.
type Hour uint32

// Slot is the start of a slot, in Unix seconds.
type Slot uint32

// NoSlot is the first slot of a fragment that holds only scores. It lies after every last slot, which tells such a
// fragment from those that say where the trace's spans are.
const NoSlot = Slot(math.MaxUint32)

// SlotOf is the slot of a time in Unix nanoseconds.
func SlotOf(unixNano int64) Slot {
	return Slot(unixNano / int64(schema.SlotSeconds*time.Second) * schema.SlotSeconds)
}

// Hour is the hour that the slot is in.
func (s Slot) Hour() Hour { return Hour(s - s%3600) }
