package query

import (
	"maps"
	"sync"
	"time"
)

// recentFor spans the requests of one page or one round of alerts.
const recentFor = time.Second

// recent shares a small reading between the requests that come together. The zero value is ready.
type recent[K comparable, V any] struct {
	mutex    sync.Mutex
	readings map[K]reading[V]
}

type reading[V any] struct {
	value V
	began time.Time
}

func (r reading[V]) stale() bool { return time.Since(r.began) > recentFor }

func (r *recent[K, V]) get(key K, read func() (V, error)) (V, error) {
	r.mutex.Lock()
	known := r.readings[key]
	r.mutex.Unlock()
	if !known.stale() {
		return known.value, nil
	}
	began := time.Now()
	value, err := read()
	if err != nil {
		return value, err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.readings == nil {
		r.readings = map[K]reading[V]{}
	}
	maps.DeleteFunc(r.readings, func(_ K, old reading[V]) bool { return old.stale() })
	r.readings[key] = reading[V]{value, began}
	return value, nil
}

func (r *recent[K, V]) forget(key K) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.readings, key)
}
