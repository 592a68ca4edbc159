package conversation

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"spanledger/schema"
)

// flatItems gathers the attributes prefix.N.rest into one list for each N, in order and keyed by rest.
func flatItems(attrs []schema.Attr, prefix string) (items [][]schema.Attr) {
	byIndex := map[int][]schema.Attr{}
	for _, attr := range attrs {
		if rest, found := strings.CutPrefix(attr.Key, prefix); found && strings.HasPrefix(rest, ".") {
			number, rest, _ := strings.Cut(rest[1:], ".")
			if index, err := strconv.Atoi(number); err == nil {
				byIndex[index] = append(byIndex[index], schema.Attr{Key: rest, Value: attr.Value})
			}
		}
	}
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		items = append(items, byIndex[index])
	}
	return items
}

// identity is equal for equal lists of attributes, and far cheaper than their JSON.
func identity(attrs []schema.Attr) string {
	var joined []byte
	for _, attr := range attrs {
		joined = append(attr.Value.AppendText(append(append(joined, attr.Key...), 0)), 0)
	}
	return string(joined)
}

// unflatten makes the JSON that dotted keys spell out.
func unflatten(attrs []schema.Attr) gjson.Result {
	root := map[string]any{}
	for _, attr := range attrs {
		path, at := strings.SplitN(attr.Key, ".", maxDepth), root
		for _, name := range path[:len(path)-1] {
			inner, isMap := at[name].(map[string]any)
			if !isMap {
				inner = map[string]any{}
				at[name] = inner
			}
			at = inner
		}
		at[path[len(path)-1]] = attr.Value
	}
	return gjson.Parse(encode(withLists(root)))
}

// withLists turns each map whose keys are all numbers into a list.
func withLists(value any) any {
	members, isMap := value.(map[string]any)
	if !isMap {
		return value
	}
	numbered := map[int]any{}
	for key, member := range members {
		members[key] = withLists(member)
		if index, err := strconv.Atoi(key); err == nil {
			numbered[index] = members[key]
		}
	}
	if len(numbered) == 0 || len(numbered) < len(members) {
		return members
	}
	var list []any
	for _, index := range slices.Sorted(maps.Keys(numbered)) {
		list = append(list, numbered[index])
	}
	return list
}
