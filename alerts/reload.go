package alerts

import (
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"time"
)

// configPoll is how often the config file is read. Polling also sees a swapped symlink, as Kubernetes makes.
const configPoll = 500 * time.Millisecond

// watchConfig reloads the file once it has changed and then stayed the same, so that a half-saved one drops no rule.
func (m *Manager) watchConfig(ctx context.Context) {
	if m.options.ConfigPath == "" || m.options.Reload == nil {
		return
	}
	var seen, loaded [sha256.Size]byte
	every(ctx, configPoll, func() {
		text, err := os.ReadFile(m.options.ConfigPath)
		if err != nil {
			text = []byte(err.Error())
		}
		now := sha256.Sum256(text)
		if now == seen && now != loaded {
			loaded = now
			m.reload()
		}
		seen = now
	})
}

func (m *Manager) reload() {
	config, err := m.options.Reload()
	if err == nil {
		err = m.apply(config)
	} else if len(config.Rules)+len(config.Receivers) > 0 {
		err = errors.Join(err, config.Check(m.options.ConfigPath))
	}
	if err != nil {
		m.reloadErr.Store(new(err.Error()))
		m.options.Logger.Error("alerts: the config file has mistakes, so the rules stay as they were", "error", err)
		return
	}
	m.reloadErr.Store(nil)
	m.options.Logger.Debug("alerts: rules loaded", "rules", len(m.set.Load().rules))
}
