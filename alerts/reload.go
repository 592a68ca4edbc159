package alerts

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"time"

	"spanledger/internal/follow"
)

// configPoll is how often the config file is read. Polling also sees a swapped symlink, as Kubernetes makes.
const configPoll = 500 * time.Millisecond

// watchConfig reloads the file once it has changed and then stayed the same, so that a half-saved one drops no rule.
func (m *Manager) watchConfig(ctx context.Context) {
	if m.options.ConfigPath == "" || m.options.Reload == nil {
		return
	}
	var seen, loaded [sha256.Size]byte
	follow.Every(ctx, configPoll, func() {
		text, err := os.ReadFile(m.options.ConfigPath)
		if err != nil {
			text = []byte(err.Error())
		}
		now := sha256.Sum256(text)
		if now == seen && now != loaded {
			loaded = now
			m.report(m.reload(text))
		}
		seen = now
	})
}

func (m *Manager) reload(text []byte) error {
	if len(text) == 0 && len(m.set.Load().Rules) > 0 {
		return fmt.Errorf("%s is empty, as a failed save leaves it: to remove every rule, write alerts: {}", m.options.ConfigPath)
	}
	config, err := m.options.Reload()
	if err != nil {
		return errors.Join(err, config.Check(m.options.ConfigPath))
	}
	return m.apply(config)
}

func (m *Manager) report(err error) {
	if err != nil {
		m.reloadErr.Store(new(err.Error()))
		m.options.Logger.Error("alerts: the config file has mistakes, so the rules stay as they were", "error", err)
		return
	}
	m.reloadErr.Store(nil)
	m.options.Logger.Debug("alerts: rules loaded", "rules", len(m.set.Load().rules))
}
