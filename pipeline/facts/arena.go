package facts

const arenaChunk = 128

// Arena hands out small slices from larger allocations. Nothing is handed out twice, so the slices stay
// valid for as long as they are held. The zero value is ready to use.
type Arena[T any] struct{ free []T }

// Make returns n zero values, or nil for none.
func (a *Arena[T]) Make(n int) []T {
	if n == 0 {
		return nil
	}
	if n > len(a.free) {
		a.free = make([]T, max(n, arenaChunk))
	}
	items := a.free[:n:n]
	a.free = a.free[n:]
	return items
}

// Clone returns a copy of items.
func (a *Arena[T]) Clone(items []T) []T {
	clone := a.Make(len(items))
	copy(clone, items)
	return clone
}
