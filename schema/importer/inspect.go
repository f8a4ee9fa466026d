package importer

import (
	"archive/zip"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/assay-eval/assay/schema"
)

// inspectLog is an Inspect evaluation log, or the header of one.
type inspectLog struct {
	path string

	Status string `json:"status"`
	Eval   struct {
		Run     string `json:"run_id"`
		Task    string `json:"task"`
		TaskID  string `json:"task_id"` // which a retry keeps
		Created string `json:"created"`
		Model   string `json:"model"`
		URL     string `json:"model_base_url"`
		Solver  string `json:"solver"`
		Config  struct {
			Effort string `json:"reasoning_effort"`
		} `json:"model_generate_config"`
	} `json:"eval"`
	Samples []inspectSample `json:"samples"`
}

type inspectSample struct {
	ID     any    `json:"id"` // a number or a string
	UUID   string `json:"uuid"`
	Epoch  int    `json:"epoch"`
	Scores map[string]struct {
		Value any `json:"value"`
	} `json:"scores"`
	Usage  map[string]inspectUsage `json:"model_usage"`
	Output struct {
		Model string `json:"model"`
	} `json:"output"`
	Seconds schema.Opt[float64] `json:"total_time"`
	Error   *struct {
		Message string `json:"message"`
	} `json:"error"`
	Limit struct {
		Type string `json:"type"`
	} `json:"limit"`
	Invalidation *struct{} `json:"invalidation"`
}

type inspectUsage struct {
	Input     int64                  `json:"input_tokens"`
	Output    int64                  `json:"output_tokens"`
	Total     int64                  `json:"total_tokens"`
	Read      int64                  `json:"input_tokens_cache_read"`
	Write     int64                  `json:"input_tokens_cache_write"`
	Reasoning schema.Opt[int64]      `json:"reasoning_tokens"`
	Cost      schema.Opt[schema.USD] `json:"total_cost"`
}

// usage reads the total to learn what the parts mean: older logs count cache
// reads within the input for some providers, and reasoning apart from the output
// for others.
func (u inspectUsage) usage() schema.Usage {
	usage := schema.Usage{Input: u.Input, CacheRead: u.Read, CacheWrite: u.Write, Output: u.Output, Reasoning: u.Reasoning}
	cached, reasoning := u.Read+u.Write, u.Reasoning.Or(0)
	switch usage.Total() - u.Total {
	case 0:
	case cached:
		usage.Input = max(u.Input-cached, 0)
	case -reasoning:
		usage.Output += reasoning
	case cached - reasoning:
		usage.Input, usage.Output = max(u.Input-cached, 0), u.Output+reasoning
	}
	return usage
}

// inspectLimits has no time limit: a sample that is scored after one keeps its verdict.
var inspectLimits = map[string]schema.Stop{
	"context": schema.StopContextLimit,
	"message": schema.StopStepCap, "turn": schema.StopStepCap, "token": schema.StopDollarCap, "cost": schema.StopDollarCap,
	"operator": schema.StopInterrupted,
}

func (r *reader) readInspect(in *input) error {
	var log inspectLog
	if err := in.decode(&log); err != nil {
		return err
	}
	return r.holdLog(in.path, log)
}

func (r *reader) emitSamples(log *inspectLog) error {
	path := log.path
	if log.Status != "success" {
		r.warn("evaluation_unfinished", "%s: the evaluation's status is %q, so samples may be missing", path, cmp.Or(log.Status, "started"))
	}
	serving := inspectServing(log.Eval.Model, log.Eval.URL)
	for _, s := range log.Samples {
		row := schema.Row{
			ID:    s.UUID,
			Task:  schema.Task{Name: log.Eval.Task + "/" + sampleName(s.ID)},
			Model: schema.Model{Name: log.Eval.Model, Effort: log.Eval.Config.Effort}, Agent: schema.Agent{Name: log.Eval.Solver},
			Replicate:  max(s.Epoch-1, 0),
			Provenance: schema.Provenance{Source: "inspect", Run: log.Eval.Run, Resolved: s.Output.Model, Serving: serving},
			Labels:     map[string]string{"eval": log.Eval.Task},
			Origin:     schema.Origin{File: path},
		}
		withAgent(&row)
		switch {
		case !s.Seconds.OK():
		case serving == "":
			r.warn("timings_left_out", "%s: the log does not say whether %s is hosted or local, so its timings are left out", path, log.Eval.Model)
		default:
			row.Seconds, row.Provenance.LatencySource = s.Seconds, "client_wall_clock"
		}
		if s.Invalidation != nil {
			row.Void = "invalidated"
		}
		if u, ok := s.Usage[log.Eval.Model]; ok {
			row.Usage, row.Cost.Recorded = schema.Some(u.usage()), u.Cost
		}
		for _, model := range slices.Sorted(maps.Keys(s.Usage)) {
			if model != log.Eval.Model {
				row.Cost.Judge = row.Cost.Judge.Add(s.Usage[model].Cost.Or(schema.USD{}))
				r.warn("grader_assumed", "%s: %s is taken to be a grader, and is left out of the cost of %s", path, model, log.Eval.Model)
			}
		}
		err := s.outcome(&row, r.opts.Scorer)
		if err != nil {
			err = fmt.Errorf("sample %s: %w", sampleName(s.ID), err)
		}
		if err := r.emit(&row, numbered, err); err != nil {
			return err
		}
	}
	return nil
}

func sampleName(id any) string {
	if n, ok := id.(float64); ok {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return fmt.Sprint(id)
}

func (s *inspectSample) outcome(row *schema.Row, scorer string) error {
	if s.Error != nil {
		row.Stop, row.Detail = schema.StopHarnessFault, firstLine(s.Error.Message)
		return nil
	}
	values := map[string]any{}
	for name, score := range s.Scores {
		parts, several := score.Value.(map[string]any)
		if !several {
			values[name] = score.Value
		}
		for part, value := range parts {
			values[name+"."+part] = value
		}
	}
	value, err := choose(values, scorer, "score")
	if len(values) == 0 || value == rewrittenNaN {
		row.Stop, row.Detail = schema.StopVerifierFault, "the sample has no score"
		return nil
	}
	if err != nil {
		return err
	}
	score, ok := inspectScore(value)
	if !ok {
		return fmt.Errorf("the score %s is not C, I, P, N, true, false or a number from 0 to 1", quote(fmt.Sprint(value)))
	}
	row.Passed, row.Score, row.Stop = score == 1, schema.Some(score), stopOf(score == 1)
	if !row.Passed && s.Limit.Type != "" {
		row.Stop, row.Detail = cmp.Or(inspectLimits[s.Limit.Type], row.Stop), s.Limit.Type+" limit"
	}
	return nil
}

func inspectScore(value any) (float64, bool) {
	text := fmt.Sprint(value)
	if score, ok := map[string]float64{"C": 1, "P": 0.5, "I": 0, "N": 0}[text]; ok {
		return score, true
	}
	if yes, ok := truth(text); ok {
		if yes {
			return 1, true
		}
		return 0, true
	}
	score, err := strconv.ParseFloat(text, 64)
	return score, err == nil && score >= 0 && score <= 1
}

// readArchive reads an .eval log: a zip of a header and one file for each sample.
func (r *reader) readArchive(in *input) error {
	file, err := in.whole()
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return fmt.Errorf("%s: the archive is cut off or damaged: %w", in.path, err)
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	// A sample that was run again is appended under the same name.
	members := map[string]*zip.File{}
	for _, f := range archive.File {
		members[f.Name] = f
	}
	header := cmp.Or(members["header.json"], members["_journal/start.json"])
	if header == nil {
		return unrecognised(in.path, "this archive is not an Inspect log: if it is a workbook, save its sheet as CSV UTF-8")
	}
	var log inspectLog
	if err := decodeMember(in.path, header, &log); err != nil {
		return err
	}
	for _, f := range archive.File {
		if members[f.Name] == f && strings.HasPrefix(f.Name, "samples/") && strings.HasSuffix(f.Name, ".json") {
			var s inspectSample
			if err := decodeMember(in.path, f, &s); err != nil {
				return err
			}
			log.Samples = append(log.Samples, s)
		}
	}
	return r.holdLog(in.path, log)
}

func decodeMember(path string, f *zip.File, v any) error {
	if f.UncompressedSize64 > maxDocument {
		return fmt.Errorf("%s: %s is larger than the limit of %d GiB for one JSON document", path, f.Name, maxDocument>>30)
	}
	text, err := f.Open()
	if err == nil {
		defer text.Close()
		_, err = decodeJSON(text, v)
	}
	if err != nil {
		return fmt.Errorf("%s: %s: %w", path, f.Name, err)
	}
	return nil
}
