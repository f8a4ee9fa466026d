package tomlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/assay-eval/assay/schema"
)

// maxFaults is the most that one error lists.
const maxFaults = 10

// check walks a document for what the decoder gets wrong or cannot say, as
// docs/formats.md promises. It ignores the case of keys, so that a second spelling
// would override the first. And if it failed on a value of the wrong type, it stops
// there, speaks of Go types, and does not expose what it expected.
func check(path string, data []byte, root reflect.Type, failed bool) error {
	c := checker{path: path, failed: failed, spelt: map[string]string{}, items: map[string]int{}}
	c.parser.Reset(data)
	top := place{target: concrete(root)}
	table := top
	for c.parser.NextExpression() {
		if node := c.parser.Expression(); node.Kind == unstable.KeyValue {
			c.value(c.set(c.follow(table, node)), node.Value())
		} else {
			table = c.header(c.follow(top, node), node.Kind)
		}
	}
	return errors.Join(c.faults...)
}

// A checker walks a document beside the type that it was to fill.
type checker struct {
	path   string
	parser unstable.Parser
	failed bool // so types are checked too
	faults []error

	spelt map[string]string // the key that set each place, by its id
	items map[string]int    // how many tables each list has so far, by its id
}

// A place is where a value goes.
type place struct {
	target reflect.Type // nil if there is nothing to check
	key    string
	id     string // the same for every spelling of the key, and unique to a list's item
	item   int    // from 1, within a list
	offset uint32 // in the document
}

func (c *checker) report(at place, cause string) {
	if len(c.faults) < maxFaults {
		line := 1 + bytes.Count(c.parser.Data()[:at.offset], []byte("\n"))
		c.faults = append(c.faults, fmt.Errorf("%s:%d: %s: %s", c.path, line, at.key, cause))
	}
}

// set notes that the place is given a value.
func (c *checker) set(at place) place {
	if first, twice := c.spelt[at.id]; twice && first != at.key && at.id != "" {
		c.report(at, "it is set already, as "+first+": case does not matter in a key, so remove one")
	}
	c.spelt[at.id] = at.key
	return at
}

func (c *checker) fault(at place, found string) {
	if !c.failed {
		return
	}
	want := expected(at.target)
	if at.item > 0 {
		want += fmt.Sprintf(" as item %d", at.item)
	}
	c.report(at, "expected "+want+", found "+found)
}

var bareKey = regexp.MustCompile(`^[\w-]+$`)

// follow returns the place that the node's key names within a table.
func (c *checker) follow(at place, node *unstable.Node) place {
	inMap := false
	for parts := node.Key(); at.target != nil && parts.Next(); {
		name := string(parts.Node().Data)
		at.item, at.offset = 0, parts.Node().Raw.Offset
		at.id += "#" + strconv.Itoa(c.items[at.id])
		switch table := tableOf(at.target); {
		case table == nil && inMap:
			c.fault(at, "a table: put a key that has a dot in quotes")
			return place{}
		case table == nil:
			c.fault(at, "a table")
			return place{}
		case table.Kind() == reflect.Map:
			at.target, inMap = concrete(table.Elem()), true
			at.id += strconv.Quote(name)
		default:
			at.target, inMap = field(table, name), false
			at.id += strconv.Quote(strings.ToLower(name))
		}
		if !bareKey.MatchString(name) {
			name = strconv.Quote(name)
		}
		at.key = strings.TrimPrefix(at.key+"."+name, ".")
	}
	return at
}

// header checks a [table] or [[table]], and returns the place of its keys.
func (c *checker) header(at place, kind unstable.Kind) place {
	switch {
	case at.target == nil || at.target == reflect.TypeFor[[]any]():
	case tableOf(at.target) == nil:
		c.fault(at, found(kind))
	case kind == unstable.ArrayTable && isTable(at.target):
		c.fault(at, found(kind)+": use single brackets")
	case kind == unstable.ArrayTable:
		c.items[at.id]++
		return c.set(at)
	default:
		return at
	}
	return place{}
}

func (c *checker) value(at place, node *unstable.Node) {
	if at.target == nil || len(c.faults) == maxFaults {
		return
	}
	at.offset = max(at.offset, node.Raw.Offset) // the parser gives a list no position
	switch children := node.Children(); {
	case node.Kind == unstable.Array && at.target.Kind() == reflect.Slice:
		at.target = concrete(at.target.Elem())
		for at.item = 1; children.Next(); at.item++ {
			c.items[at.id]++
			c.value(at, children.Node())
		}
	case node.Kind == unstable.InlineTable && isTable(at.target):
		for children.Next() {
			c.value(c.set(c.follow(at, children.Node())), children.Node().Value())
		}
	case node.Kind == unstable.Array || node.Kind == unstable.InlineTable:
		c.fault(at, found(node.Kind))
	default:
		c.scalar(at, node)
	}
}

func (c *checker) scalar(at place, node *unstable.Node) {
	switch {
	case !c.failed || fits(at.target, string(c.parser.Raw(node.Raw))):
	case node.Kind == unstable.String && at.target.Kind() != reflect.Slice && fits(at.target, string(node.Data)):
		c.fault(at, "text: remove the quotes")
	case node.Kind == unstable.Integer && fits(at.target, "1"), node.Kind == unstable.Float && fits(at.target, "1.5"):
		c.fault(at, "one that is out of range")
	default:
		c.fault(at, found(node.Kind))
	}
}

// fits asks the decoder whether a value, as written, can be stored in a type.
func fits(target reflect.Type, value string) bool {
	holder := reflect.StructOf([]reflect.StructField{{Name: "V", Type: target}})
	return toml.Unmarshal([]byte("V = "+value), reflect.New(holder).Interface()) == nil
}

// concrete follows pointers, and returns nil for a type that takes any value.
func concrete(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Interface {
		return nil
	}
	return t
}

var usd = reflect.TypeFor[schema.USD]()

func isTable(t reflect.Type) bool {
	return t != nil && t != usd && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map)
}

// tableOf returns the type of the table that t is, or is a list of, or nil.
func tableOf(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Slice {
		t = concrete(t.Elem())
	}
	if !isTable(t) {
		return nil
	}
	return t
}

// field returns the type of the struct's field for a key, or nil. As in the
// decoder, an outer field hides an embedded one, and case matters only in a tie.
func field(table reflect.Type, key string) reflect.Type {
	fields := reflect.VisibleFields(table)
	slices.SortStableFunc(fields, func(a, b reflect.StructField) int { return len(a.Index) - len(b.Index) })
	var folded reflect.Type
	for _, f := range fields {
		tag, _, _ := strings.Cut(f.Tag.Get("toml"), ",")
		switch name := cmp.Or(tag, f.Name); {
		case !f.IsExported() || tag == "-" || tag == "" && f.Anonymous:
		case name == key:
			return concrete(f.Type)
		case folded == nil && strings.EqualFold(name, key):
			folded = concrete(f.Type)
		}
	}
	return folded
}

func expected(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t == usd:
		return "an amount of dollars"
	case zero.CanInt():
		return "a whole number"
	case zero.CanUint():
		return "a whole number of 0 or more"
	case zero.CanFloat():
		return "a number"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case isTable(t):
		return "a table"
	case tableOf(t) != nil:
		return "a list of tables"
	case t.Kind() == reflect.Slice:
		return "a list in [brackets]"
	}
	return "text in quotes"
}

func found(kind unstable.Kind) string {
	return cmp.Or(map[unstable.Kind]string{
		unstable.String: "text", unstable.Bool: "true or false", unstable.Integer: "a whole number", unstable.Float: "a decimal number",
		unstable.Array: "a list", unstable.InlineTable: "a table", unstable.Table: "a table", unstable.ArrayTable: "a list of tables",
	}[kind], "a date or time")
}
