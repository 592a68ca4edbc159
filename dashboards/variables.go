package dashboards

import (
	"fmt"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// Grafana pastes variables into SQL as text, and none of its SQL formats escapes a backslash. So every variable is
// pasted percent-encoded, which leaves no quote or backslash, whether it came from a span or from a URL. The values of
// lists are also hex between two x, so that one can be found among several whatever it holds.

const (
	pluginID = "grafana-clickhouse-datasource"
	// missing is how a missing value is shown.
	missing = "(none)"
)

// listed names the dimensions that every dashboard has a variable for.
var listed = []string{"service", "environment", "agent", "model"}

func dataSource() common.DataSourceRef {
	return common.DataSourceRef{Type: new(pluginID), Uid: new("${datasource}")}
}

func encoded(variable string) string { return "'${" + variable + ":percentencode}'" }

// textOf is SQL for the value of a variable that has only one.
func textOf(variable string) string { return "decodeURLComponent(" + encoded(variable) + ")" }

func listValue(sql string) string { return "concat('x', hex(" + sql + "), 'x')" }

// chosen is SQL that holds when the value is among those of a list variable.
func chosen(variable, sql string) string {
	return "position(" + encoded(variable) + ", " + listValue(sql) + ") > 0"
}

// ifSet applies the condition unless the variable is empty or All.
func ifSet(variable, condition string) string {
	return "$__conditionalAll(" + condition + ", $" + variable + ")"
}

func shown(sql string) string { return fmt.Sprintf("if(%[1]s = '', '%[2]s', %[1]s)", sql, missing) }

func sharedVariables() []cog.Builder[dashboard.VariableModel] {
	variables := []cog.Builder[dashboard.VariableModel]{
		dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type(pluginID),
		queryVariable("project", "SELECT project FROM projects ORDER BY project != 'default', project").
			Refresh(dashboard.VariableRefreshOnDashboardLoad),
	}
	for _, name := range listed {
		var sources []string
		for _, view := range []string{"trace_totals", "model_totals"} {
			sources = append(sources, "SELECT DISTINCT "+name+" FROM "+overRange(view, "step = 0"))
		}
		sql := fmt.Sprintf("SELECT DISTINCT %s AS __value, %s AS __text FROM (\n%s)\nORDER BY __text LIMIT 1000",
			listValue(name), shown(name), strings.Join(sources, "\nUNION ALL\n"))
		variables = append(variables, queryVariable(name, sql).Multi(true).IncludeAll(true).
			Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Current(option("All", "$__all")))
	}
	return append(variables, textBox{"pages", "Where your browser reaches Spanledger's own pages."}.variable().
		DefaultValue(dashboard.StringOrMap{String: new(defaultPages)}).Current(option(defaultPages, defaultPages)))
}

const defaultPages = "http://127.0.0.1:8080"

// pageURL leads to one of Spanledger's own pages, in the chosen project.
func pageURL(path string) string { return "${pages:raw}/" + path + "?project=${project:percentencode}" }

func queryVariable(name, sql string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(name).Label(titleOf(name)).Datasource(dataSource()).
		Query(dashboard.StringOrMap{String: &sql}).AllowCustomValue(false)
}

func option(text, value string) dashboard.VariableOption {
	return dashboard.VariableOption{
		Text: dashboard.StringOrArrayOfString{String: &text}, Value: dashboard.StringOrArrayOfString{String: &value},
	}
}

// textBox is a variable that people type into, and that links fill in.
type textBox struct {
	name, description string
}

func (b textBox) variable() *dashboard.TextBoxVariableBuilder {
	return dashboard.NewTextBoxVariableBuilder(b.name).Label(titleOf(b.name)).Description(b.description).
		DefaultValue(dashboard.StringOrMap{String: new("")}).Current(option("", ""))
}

// ofProject calls a view for the chosen project.
func ofProject(view string, parameters ...string) string {
	return view + "(" + strings.Join(append([]string{"project = " + textOf("project")}, parameters...), ", ") + ")"
}

// overRange calls a view for the chosen project and range. Unix seconds mean the same in every time zone.
func overRange(view string, parameters ...string) string {
	return ofProject(view, append([]string{"since = toUnixTimestamp($__fromTime)", "until = toUnixTimestamp($__toTime)"}, parameters...)...)
}

// seriesStep is Grafana's interval, in whole hours for a range of over six, so that rollups serve it.
const seriesStep = "if($__toTime - $__fromTime > 21600, intDiv($__interval_s + 3599, 3600) * 3600, $__interval_s)"

// tracesLink leads to the Traces dashboard with the same range and variables, and with the given name=value pairs.
func tracesLink(title string, settings ...string) *dashboard.DashboardLinkBuilder {
	url := "/d/" + uidPrefix + "traces?${__url_time_range}"
	for _, name := range append([]string{"datasource", "project", "pages"}, listed...) {
		url += "&${" + name + ":queryparam}"
	}
	for _, setting := range settings {
		url += "&var-" + setting
	}
	return dashboard.NewDashboardLinkBuilder(title).Type(dashboard.DashboardLinkTypeLink).Url(url)
}
