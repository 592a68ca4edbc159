package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"spanledger/internal/access"
	"spanledger/internal/apiclient"
	"spanledger/internal/app"
	"spanledger/schema"
)

// KeysCmd is `spanledger keys`. It goes to ClickHouse, so the first key can be made before anything listens.
type KeysCmd struct {
	Create KeysCreateCmd `cmd:"" help:"Make a key, and print it this once."`
	List   KeysListCmd   `cmd:"" help:"List the keys."`
	Revoke KeysRevokeCmd `cmd:"" help:"End a key for good."`
}

// ProjectName is a flag that names a project.
type ProjectName string

// Validate is called by kong.
func (p *ProjectName) Validate() error {
	if p == nil {
		return nil
	}
	return schema.CheckProject(string(*p))
}

// orAll is empty for a flag that was left out.
func (p *ProjectName) orAll() string {
	if p == nil {
		return ""
	}
	return string(*p)
}

// KeysFlags say where the keys are.
type KeysFlags struct {
	DataFlags
	ConfigFlags
}

func (f KeysFlags) withKeys(ctx context.Context, work func(keys access.Registry, where string) error) error {
	config, err := f.load(f.DataFlags)
	if err != nil {
		return err
	}
	return app.Run(config, func(p *app.Process) error {
		if err := p.Connect(ctx, app.AnyEngine); err != nil {
			return err
		}
		return work(p.Keys(), p.Where)
	})
}

// KeysCreateCmd is `spanledger keys create`.
type KeysCreateCmd struct {
	Scope   []string    `required:"" enum:"ingest,read,admin,monitor" placeholder:"SCOPE" help:"What the key may do: ingest, read, admin or monitor, with commas between."`
	Project ProjectName `default:"default" help:"The only project that the key reaches."`
	Name    string      `help:"A note on who or what has the key."`
	FromEnv bool        `help:"Register the key in $$SPANLEDGER_KEY instead of making one. Doing so again changes nothing."`
	KeysFlags
}

// Run prints the key alone on standard output, for scripts.
func (c *KeysCreateCmd) Run(ctx context.Context, out io.Writer) error {
	secret := access.NewSecret()
	if c.FromEnv {
		if secret = strings.TrimSpace(os.Getenv("SPANLEDGER_KEY")); secret == "" {
			return errors.New("--from-env needs the key in SPANLEDGER_KEY")
		}
	}
	return c.withKeys(ctx, func(keys access.Registry, where string) error {
		key, err := keys.Add(ctx, secret, schema.Key{Project: string(c.Project), Name: c.Name, Scopes: c.Scope})
		if err != nil {
			return err
		}
		summary := fmt.Sprintf("Key %s of project %s (%s) is %s, in %s.", key.ID, key.Project, strings.Join(key.Scopes, ", "), stateOf(key), where)
		if c.FromEnv {
			_, err = fmt.Fprintln(out, summary)
			return err
		}
		fmt.Fprintln(os.Stderr, summary, "It cannot be shown again.")
		_, err = fmt.Fprintln(out, secret)
		return err
	})
}

func stateOf(key schema.Key) string {
	if key.Revoked {
		return "revoked"
	}
	return "active"
}

// KeysListCmd is `spanledger keys list`.
type KeysListCmd struct {
	Project *ProjectName `help:"Only this project's."`
	KeysFlags
}

// Run prints a table of the keys.
func (c *KeysListCmd) Run(ctx context.Context, out io.Writer) error {
	return c.withKeys(ctx, func(keys access.Registry, _ string) error {
		all, err := keys.List(ctx)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		_, _ = fmt.Fprintln(table, "id\tproject\tscopes\tstate\tcreated\tname")
		for _, key := range all {
			if c.Project == nil || key.Project == c.Project.orAll() {
				_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", key.ID, key.Project, strings.Join(key.Scopes, ","),
					stateOf(key), key.Created.Format(time.RFC3339), apiclient.Printable(key.Name))
			}
		}
		return table.Flush()
	})
}

// KeysRevokeCmd is `spanledger keys revoke`.
type KeysRevokeCmd struct {
	ID string `arg:"" help:"The key's id, or the key itself."`
	KeysFlags
}

// Run revokes the key.
func (c *KeysRevokeCmd) Run(ctx context.Context, out io.Writer) error {
	return c.withKeys(ctx, func(keys access.Registry, _ string) error {
		key, err := keys.Revoke(ctx, strings.TrimSpace(c.ID))
		if err == nil {
			_, err = fmt.Fprintf(out, "Key %s of project %s is revoked. Running servers refuse it within seconds.\n", key.ID, key.Project)
		}
		return err
	})
}
