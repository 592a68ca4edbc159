package store

import (
	"context"
	"time"

	"github.com/ClickHouse/ch-go/proto"
)

type projectHour struct {
	project string
	hour    Hour
}

// markHours voids the rollups of the given hours.
func (s *Store) markHours(ctx context.Context, hours map[projectHour]struct{}) error {
	var (
		project  dictionary
		hour     proto.ColUInt32
		marks    proto.ColUInt64
		markedAt proto.ColInt64
	)
	now := time.Now().UnixMicro()
	for touched := range hours {
		project.Append(touched.project)
		hour.Append(uint32(touched.hour))
		marks.Append(1)
		markedAt.Append(now)
	}
	b := &block{table: "hour_marks"}
	b.add("project", &project)
	b.add("hour", seconds(&hour))
	b.add("marks", &marks)
	b.add("marked_at", micros(&markedAt))
	return s.Insert(ctx, b)
}
