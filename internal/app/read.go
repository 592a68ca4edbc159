package app

import (
	"net"
	"sync"

	"spanledger/alerts"
	"spanledger/api"
	"spanledger/pipeline"
	"spanledger/pipeline/redact"
	"spanledger/query"
	"spanledger/web"
)

// startReadPath serves the API, and runs alerts and evaluators. defaultPack says whether the default rules run unless
// the settings decide.
func (p *Process) startReadPath(listener net.Listener, defaultProject string, defaultPack bool) error {
	reader, err := p.newReader()
	if err != nil {
		return err
	}
	manager, err := alerts.New(alerts.Options{
		Config: p.config.Alerts, ConfigPath: p.config.Path, Reload: func() (alerts.Config, error) {
			config, err := LoadConfig(p.config.Path)
			return config.Alerts, err
		},
		Store: p.store, Reader: reader, DefaultProject: defaultProject, PublicURL: p.config.API.BaseURL(),
		DefaultPack: defaultPack, Logger: p.log, Registerer: p.metrics,
	})
	if err != nil {
		return err
	}
	keeper, err := p.NewKeeper(nil)
	if err != nil {
		return err
	}
	scores, err := pipeline.NewScoreWriter(p.store, p.rules)
	if err != nil {
		return err
	}
	evaluators, err := p.NewEvaluators(defaultProject)
	if err != nil {
		return err
	}
	p.start(manager.Run)
	p.start(evaluators.Run)
	options := p.apiOptions(p.config.API, p.apiGate)
	options.Reader, options.DefaultProject = reader, defaultProject
	options.Routes = []api.Routes{api.AlertRoutes(manager), api.RetentionRoutes(keeper), api.ScoreRoutes(scores), api.EvaluatorRoutes(evaluators)}
	options.Pages = web.New(web.Options{
		Reader: reader, Alerts: manager, Keeper: keeper, Gate: p.apiGate, DefaultProject: defaultProject, Logger: p.log,
	})
	p.serve(listener, api.New(options))
	return nil
}

func (p *Process) newReader() (*query.Reader, error) {
	redactor, err := redact.New(p.rules.Redaction, p.rules.Key)
	if err != nil {
		return nil, err
	}
	var inUse sync.Mutex
	return query.New(p.conn, query.Options{Config: p.config.Query, Redact: func(text string) string {
		inUse.Lock()
		defer inUse.Unlock()
		clean, _ := redactor.Text(text)
		return clean
	}}), nil
}
