package app

import (
	"spanledger/evals/online"
	"spanledger/pipeline"
)

// NewEvaluators makes what runs the evaluators, with query slots of its own.
func (p *Process) NewEvaluators(defaultProject string) (*online.Manager, error) {
	reader, err := p.newReader()
	if err != nil {
		return nil, err
	}
	scores, err := pipeline.NewScoreWriter(p.store, p.rules)
	if err != nil {
		return nil, err
	}
	return online.New(online.Options{
		Config: p.config.Evaluators, Store: p.store, Reader: reader, Scores: scores, DefaultProject: defaultProject,
		Logger: p.log, Registerer: p.metrics,
	})
}
