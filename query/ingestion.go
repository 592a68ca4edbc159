package query

import (
	"context"

	"spanledger/schema"
)

// IngestionReport reconciles what ingesters read with what became of it.
type IngestionReport struct {
	Total     schema.SpanCounts       `json:"total" doc:"The sum over the ingesters. These count work: a span that is sent or replayed twice counts twice here, and once in every measure."`
	Unsettled int64                   `json:"unsettled" doc:"Received, less stored, held and rejected: spans being written, those of erased traces, and those that an ingester had not acknowledged when it was killed."`
	Ingesters []schema.IngesterCounts `json:"ingesters" doc:"Each run of an ingester that read spans of the project in the last 30 days, the newest first."`
	Progress  schema.Progress         `json:"progress"`
}

// Ingestion reports on a project's ingesters.
func (r *Reader) Ingestion(ctx context.Context, project string) (report IngestionReport, err error) {
	var args params
	report.Ingesters, err = selectAll(ctx, r, func(c *schema.IngesterCounts) selection {
		return selection{
			{"instance", &c.Instance}, {"started", &c.Started}, {"updated", &c.Updated},
			{"received", &c.Received}, {"stored", &c.Stored}, {"held", &c.Held}, {"rejected", &c.Rejected},
		}
	}, "FROM ingester_counts FINAL WHERE project = "+args.text(project)+" ORDER BY started DESC, instance", &args)
	if err != nil {
		return report, err
	}
	for _, ingester := range report.Ingesters {
		report.Total.Add(ingester.SpanCounts)
	}
	report.Unsettled = report.Total.Received - report.Total.Stored - report.Total.Held - report.Total.Rejected
	report.Progress, err = r.Progress(ctx, project)
	return report, err
}
