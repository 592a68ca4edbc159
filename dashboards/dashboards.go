// Package dashboards generates the Grafana dashboards, for the official ClickHouse data source. Panels read the
// SQL views, and take their measures, units and descriptions from the catalog.
package dashboards

import (
	"encoding/json"
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const (
	tag       = "spanledger"
	uidPrefix = "spanledger-"
)

// board is one dashboard.
type board struct {
	slug, title, description string
	// textBoxes are its variables beyond the shared ones.
	textBoxes []textBox
	panels    []panel
}

// Files returns each dashboard's JSON by file name.
func Files() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, b := range boards() {
		built, err := b.build()
		if err != nil {
			return nil, fmt.Errorf("dashboard %s: %w", b.slug, err)
		}
		encoded, err := json.MarshalIndent(built, "", "  ")
		if err != nil {
			return nil, fmt.Errorf("dashboard %s: %w", b.slug, err)
		}
		files[b.slug+".json"] = append(encoded, '\n')
	}
	return files, nil
}

// build uses the classic dashboard model, since Grafana 11 cannot import the one that replaces it.
//
//nolint:staticcheck // The SDK marks the classic model as deprecated.
func (b board) build() (dashboard.Dashboard, error) {
	builder := dashboard.NewDashboardBuilder("Spanledger: "+b.title).
		Uid(uidPrefix+b.slug).Description(b.description).Tags([]string{tag}).
		Time("now-24h", "now").Refresh("1m").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Variables(sharedVariables())
	for _, box := range b.textBoxes {
		builder.WithVariable(box.variable())
	}
	for i, p := range b.panels {
		built, err := p.builder()
		if err != nil {
			return dashboard.Dashboard{}, fmt.Errorf("panel %q: %w", p.title, err)
		}
		builder.WithPanel(built.Id(uint32(i + 1)))
	}
	built, err := builder.Build()
	// The SDK's builder would fold this row of links away into a menu.
	built.Links = []dashboard.DashboardLink{{
		Title: "Spanledger", Type: dashboard.DashboardLinkTypeDashboards, Tags: []string{tag}, IncludeVars: true, KeepTime: true,
	}, {
		Title: "Runs in Spanledger", Type: dashboard.DashboardLinkTypeLink, Tags: []string{}, TargetBlank: true,
		Url: new(pageURL("traces") + "&from=${__from:date:seconds}&to=${__to:date:seconds}"),
	}}
	return built, err
}
