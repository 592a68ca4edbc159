package dashboards

import (
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/barchart"
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"

	"spanledger/schema"
)

// look is how a panel draws its rows.
type look int

const (
	lookStat look = iota
	lookLines
	lookStackedBars
	lookTable
	lookHistogram
	lookTrace
)

func (l look) overTime() bool { return l == lookLines || l == lookStackedBars }

// panel is one panel of a dashboard, on a grid that is 24 wide.
type panel struct {
	look               look
	title, description string
	width              uint32
	sql                string
	// question is what the panel asks of the catalog, unless its SQL is its own.
	question *question
	// unit applies to every column that has none in columns.
	unit    string
	columns []column
	// seriesName is the template of a series' name.
	seriesName string
	links      []cog.Builder[dashboard.DashboardLink]
}

// column holds the settings of one column of a panel.
type column struct {
	name, unit string
	links      []*dashboard.DashboardLinkBuilder
}

func (p panel) builder() (*dashboard.PanelBuilder, error) {
	style, err := p.look.style().Build()
	if err != nil {
		return nil, err
	}
	height := map[look]uint32{lookStat: 4, lookLines: 8, lookStackedBars: 8, lookTable: 9, lookHistogram: 9, lookTrace: 20}[p.look]
	builder := dashboard.NewPanelBuilder().Type(style.Type).Options(style.Options).
		Title(p.title).Description(p.description).Span(p.width).Height(height).
		Datasource(dataSource()).WithTarget(p.target()).Unit(p.unit).DataLinks(p.links)
	if style.FieldConfig != nil {
		builder.Custom(style.FieldConfig.Defaults.Custom)
	}
	if p.look.overTime() {
		builder.Interval("1m").MaxDataPoints(200)
	}
	if p.look.overTime() && (p.question == nil || p.question.measures[0].Unit != schema.UnitScore) {
		builder.Min(0)
	}
	if p.seriesName != "" {
		builder.DisplayName(p.seriesName)
	}
	for _, c := range p.columns {
		properties, err := c.properties()
		if err != nil {
			return nil, err
		}
		builder.OverrideByName(c.name, properties)
	}
	return builder, nil
}

func (c column) properties() (properties []dashboard.DynamicConfigValue, err error) {
	if c.unit != "" {
		properties = append(properties, dashboard.DynamicConfigValue{Id: "unit", Value: c.unit})
	}
	if len(c.links) == 0 {
		return properties, nil
	}
	links := make([]dashboard.DashboardLink, len(c.links))
	for i, link := range c.links {
		var err error
		if links[i], err = link.Build(); err != nil {
			return nil, err
		}
	}
	return append(properties, dashboard.DynamicConfigValue{Id: "links", Value: links}), nil
}

// target is a query of the ClickHouse plugin, which the SDK has no type for.
func (p panel) target() cog.Builder[variants.Dataquery] {
	format, queryType := 1, "table"
	if p.look.overTime() {
		format, queryType = 0, "timeseries"
	} else if p.look == lookTrace {
		format, queryType = 3, "traces"
	}
	return variants.NewUnknownDataqueryBuilderFromObject(variants.UnknownDataquery{
		"refId": "A", "datasource": dataSource(), "editorType": "sql", "rawSql": p.sql,
		"format": format, "queryType": queryType, "pluginVersion": "4.20.0",
	})
}

func (l look) style() cog.Builder[dashboard.Panel] {
	legend := common.NewVizLegendOptionsBuilder().DisplayMode(common.LegendDisplayModeList).
		Placement(common.LegendPlacementBottom).ShowLegend(l != lookHistogram)
	tooltip := common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending)
	switch l {
	case lookStat:
		return stat.NewPanelBuilder().GraphMode(common.BigValueGraphModeNone).ColorMode(common.BigValueColorModeNone).
			ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"}))
	case lookLines:
		return timeseries.NewPanelBuilder().Legend(legend).Tooltip(tooltip).LineWidth(2).ShowPoints(common.VisibilityModeAuto)
	case lookStackedBars:
		return timeseries.NewPanelBuilder().Legend(legend).Tooltip(tooltip).DrawStyle(common.GraphDrawStyleBars).FillOpacity(70).
			BarAlignment(common.BarAlignmentAfter).Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal).Group("A"))
	case lookHistogram:
		return barchart.NewPanelBuilder().Legend(legend).Tooltip(tooltip).Orientation(common.VizOrientationVertical)
	case lookTable:
		return table.NewPanelBuilder()
	default:
		return dashboard.NewPanelBuilder().Type("traces")
	}
}

// unitText keeps Grafana from showing a label such as the user 1234 in the panel's unit.
const unitText = "string"

func unitOf(unit schema.Unit) string {
	return map[schema.Unit]string{
		schema.UnitCount: units.Short, schema.UnitTokens: units.Short, schema.UnitUSD: "currencyUSD",
		schema.UnitMilliseconds: units.Milliseconds, schema.UnitRatio: units.PercentUnit, schema.UnitScore: units.Short,
	}[unit]
}

// titleOf turns a name of the catalog into a heading. A heading never equals a view's column, which it would hide.
func titleOf(name string) string {
	words := strings.NewReplacer("_usd", "", "_ms", "", "user_id", "user", "session_id", "session", "eval_run_id", "eval run", "llm", "LLM", "_", " ").Replace(name)
	return strings.ToUpper(words[:1]) + words[1:]
}
