package stored

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Differences describes each field of two values' JSON that is not the same.
func Differences(path string, was, now any) []string {
	a, b := plain(was), plain(now)
	if reflect.DeepEqual(a, b) {
		return nil
	}
	objectA, okA := a.(map[string]any)
	objectB, okB := b.(map[string]any)
	if (!okA && a != nil) || (!okB && b != nil) {
		return []string{fmt.Sprintf("%s was %s and is %s", path, shown(a), shown(b))}
	}
	both := map[string]any{}
	maps.Copy(both, objectA)
	maps.Copy(both, objectB)
	var found []string
	for _, key := range slices.Sorted(maps.Keys(both)) {
		found = append(found, Differences(path+"."+key, objectA[key], objectB[key])...)
	}
	return found
}

// plain returns the value as maps, slices and scalars.
func plain(v any) (tree any) {
	data, _ := json.Marshal(v) // only our own types come here
	_ = json.Unmarshal(data, &tree)
	return tree
}

func shown(v any) string {
	if v == nil {
		return "unset"
	}
	data, _ := json.Marshal(v)
	return string(data)
}
