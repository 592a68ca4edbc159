package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/schollz/progressbar/v3"

	"spanledger/internal/app"
	"spanledger/pipeline/importer"
)

// ImportCmd is `spanledger import`.
type ImportCmd struct {
	Files   []string    `arg:"" name:"file" help:"OTLP files, as the Collector's file exporter writes them, compressed or not. - is standard input."`
	Project ProjectName `default:"default" help:"The project that the spans go to."`
	DataFlags
	ConfigFlags
}

// Run loads the files, and fails if any part of one was refused.
func (c *ImportCmd) Run(ctx context.Context, out io.Writer) error {
	config, err := c.load(c.DataFlags)
	if err != nil {
		return err
	}
	return app.Run(config, func(p *app.Process) error {
		if err := p.Connect(ctx, app.AnyEngine); err != nil {
			return err
		}
		pipe, err := p.StartPipeline(ctx)
		if err != nil {
			return err
		}
		bar := newProgress("importing", progressbar.OptionShowBytes(true))
		files := importer.Importer{Sink: pipe, Project: string(c.Project), Stdin: os.Stdin, Progress: bar.show}
		report, err := files.Import(ctx, c.Files...)
		bar.clear()
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "%sStored in %s.\n", report.String(), p.Where); err != nil || report.Clean() {
			return err
		}
		return errors.New("some of the input was refused; the rest is stored")
	})
}
