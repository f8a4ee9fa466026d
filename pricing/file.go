package pricing

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/internal/versioned"
	"github.com/assay-eval/assay/schema"
)

const (
	sheetVersion = 1
	maxFileSize  = 64 << 20
)

type storedSheet struct {
	Version int `json:"version"`
	Contents
}

// Load reads the sheet at path, in Assay's layout or ShallowSWE's. The file may
// be up to 64 MiB. Errors name the file and the line or key. It refuses a sheet
// that states another currency or unit, or whose rates look like prices for one token.
func Load(path string) (*Sheet, error) {
	data, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	s, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Parse is [Load] for a sheet that is in memory.
func Parse(data []byte) (*Sheet, error) {
	s, err := parse(data)
	if err == nil {
		err = checkUnits(data)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func parse(data []byte) (*Sheet, error) {
	if err := checkSyntax(data); err != nil {
		return nil, err
	}
	var top map[string]json.RawMessage
	var models map[string]entry
	if json.Unmarshal(data, &top) != nil || json.Unmarshal(top["models"], &models) != nil {
		return nil, errors.New(`this is not a price sheet: it needs an object "models", with an object of rates for each model`)
	}
	read := readOwn
	if top["version"] == nil && (top["effective_date"] != nil || top["schema_version"] != nil) {
		read = readShallowSWE
	}
	contents, err := read(data, models)
	if err != nil {
		return nil, err
	}
	return New(contents)
}

// MarshalJSON writes the sheet in Assay's layout.
func (s *Sheet) MarshalJSON() ([]byte, error) {
	return versioned.Marshal(storedSheet{sheetVersion, s.contents}, s.contents.Unknown)
}

// UnmarshalJSON reads what [Parse] reads into a zero Sheet. It is for a sheet
// that was stored with results, so it does not question the units of its rates.
func (s *Sheet) UnmarshalJSON(data []byte) error {
	parsed, err := parse(data)
	if err == nil {
		*s = *parsed
	}
	return err
}

// checkSyntax also refuses a repeated key, where encoding/json keeps the last.
func checkSyntax(data []byte) error {
	dec := jsontext.NewDecoder(bytes.NewReader(data))
	_, err := dec.ReadValue()
	offset := dec.InputOffset()
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = bad.ByteOffset, bad.Err
		if errors.Is(err, jsontext.ErrDuplicateName) {
			err = fmt.Errorf("the key %q appears twice", bad.JSONPointer.LastToken())
		}
	}
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return errors.New("the file is empty")
	case err == nil && len(bytes.TrimSpace(data[offset:])) == 0:
		return nil
	case err == nil:
		err = errors.New("more text follows the closing brace")
	}
	return fmt.Errorf("line %d: bad JSON: %w", 1+bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n")), err)
}

// An entry is the members of one model's or tier's object.
type entry map[string]json.RawMessage

var rateKeys = []string{"input", "output", "cache_read", "cache_write", "cache_write_long"}

func readOwn(data []byte, models map[string]entry) (Contents, error) {
	var stored storedSheet
	unknown, decoding := versioned.Unmarshal(data, &stored)
	// The checks by key explain a fault better than the decoder does.
	err := eachModel(models, func(_ string, e entry) error { return e.checkOwn() })
	if err == nil {
		err = describeType(decoding)
	}
	var header struct{ Version int }
	_ = json.Unmarshal(data, &header) // decoding holds its error
	stored.Unknown = unknown
	return stored.Contents, versioned.CheckVersion("price sheet", header.Version, sheetVersion, err)
}

func (e entry) checkOwn() error {
	if err := e.check(rateKeys, "tiers", "quotes"); err != nil {
		return err
	}
	var tiers []entry
	_ = json.Unmarshal(e["tiers"], &tiers) // decoding the sheet reports a wrong type
	for i, tier := range tiers {
		if err := tier.check(rateKeys, "above"); err != nil {
			return fmt.Errorf("tiers[%d].%w", i, err)
		}
	}
	return nil
}

// check requires the first two rates. It refuses an unknown key that holds a
// number, which could be a misspelt rate that would silently go uncharged.
func (e entry) check(rates []string, others ...string) error {
	for _, key := range slices.Sorted(maps.Keys(e)) {
		if !slices.Contains(rates, key) && !slices.Contains(others, key) && holdsNumber(e[key]) {
			return fmt.Errorf("%s: unknown key: the rates are %q", key, rates)
		}
	}
	for i, key := range rates {
		rate, err := e.rate(key)
		if err != nil {
			return err
		}
		if i < 2 && !rate.OK() {
			return fmt.Errorf("%s: the rate is missing: give dollars for a million tokens, or 0 if they are free", key)
		}
	}
	return nil
}

func (e entry) rate(key string) (rate schema.Opt[schema.USD], err error) {
	raw, ok := e[key]
	if ok && (rate.UnmarshalJSON(raw) != nil || rate.Or(schema.USD{}).Nanos() < 0) {
		err = fmt.Errorf("%s: %.40s is not a rate: give dollars for a million tokens as a plain number, 0 or more", key, raw)
	}
	return rate, err
}

func holdsNumber(raw json.RawMessage) bool {
	dec := jsontext.NewDecoder(bytes.NewReader(raw))
	for {
		token, err := dec.ReadToken()
		if err != nil || token.Kind() == '0' {
			return err == nil
		}
	}
}

func eachModel(models map[string]entry, visit func(name string, e entry) error) error {
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(models)) {
		if err := visit(name, models[name]); err != nil {
			faults = append(faults, fmt.Errorf("models.%q.%w", name, err))
		}
	}
	return errors.Join(faults...)
}

// describeType words a decoding error without the names of Go types.
func describeType(err error) error {
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: a JSON %s does not belong here", bad.Field, bad.Value)
	}
	return err
}
