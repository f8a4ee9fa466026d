package experiment

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/assay-eval/assay/internal/tomlfile"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

// Config is an experiment file. A zero field takes its default.
type Config struct {
	// File names the experiment in messages, and Dir is where its relative paths
	// start. [Load] sets both.
	File string `toml:"-"`
	Dir  string `toml:"-"`

	Tasks  []string `toml:"tasks"`  // packages, folders of them, or patterns
	Prices string   `toml:"prices"` // the price sheet
	Policy string   `toml:"policy"` // a frozen calibration, in place of Limits

	Replicates int      `toml:"replicates"` // 1 by default
	Workers    int      `toml:"workers"`    // attempts at a time, 4 by default
	MaxUSD     *float64 `toml:"max_usd"`    // for the whole run, across resumes
	Seed       uint64   `toml:"seed"`
	Protocol   string   `toml:"protocol"` // "repair-loop" by default

	// Reruns is how often one collection runs a cell again after an attempt that
	// does not count, twice by default.
	Reruns    *int  `toml:"reruns"`
	Preflight *bool `toml:"preflight"` // true by default
	StepDiffs bool  `toml:"step_diffs"`

	// Check is a shell command that is run on each final submission, as a team would
	// run its own tests. Live strategies act on its verdict. Nil means each task's
	// metadata.check, if it has one, and an empty command means none.
	Check *string `toml:"check"`

	// Ungraded says that the tasks' tests are no more than such a check. Every row then
	// stops as [schema.StopUngraded], with their verdict as its Accepted.
	Ungraded bool `toml:"-"`

	// Strict refuses the run if a task would be left out.
	Strict bool `toml:"strict"`

	// KeepArtifacts stores what each attempt's task collects from its last submission.
	KeepArtifacts bool `toml:"keep_artifacts"`

	Limits  LimitsConfig  `toml:"limits"`
	Sandbox SandboxConfig `toml:"sandbox"`
	Agent   AgentConfig   `toml:"agent"`
	Retry   RetryConfig   `toml:"retry"`
	Collect CollectConfig `toml:"collect"`
	Models  []ModelConfig `toml:"models"`
	Judge   *ModelConfig  `toml:"judge"` // for model-judged criteria

	// Verifier, if set, grades every task in place of what the task declares.
	Verifier *verifier.Custom `toml:"-"`
}

// LimitsConfig caps each attempt. The model is never told.
type LimitsConfig struct {
	Submissions *int     `toml:"submissions"` // 3 by default
	Steps       *int     `toml:"steps"`       // 100 by default
	USD         *float64 `toml:"usd"`         // none by default
}

// SandboxConfig chooses the back end, and what it allows.
type SandboxConfig struct {
	Kind   string            `toml:"kind" json:"kind,omitzero"` // empty lets the back ends choose
	Images map[string]string `toml:"images" json:"images,omitempty"`

	// Env and PassEnv fill ${NAME} in tasks' settings: with these values, and with those
	// that the named variables have on the host. See [Config.Variables].
	Env     map[string]string `toml:"env" json:"env,omitempty"`
	PassEnv []string          `toml:"pass_env" json:"pass_env,omitempty"`

	// VaultHistory removes later commits from the repositories of every task, unless
	// it sets metadata.vault_history itself.
	VaultHistory bool `toml:"vault_history" json:"vault_history,omitzero"`

	// Network gives the network to the phases of tasks that ask for it.
	Network      bool `toml:"network" json:"network,omitzero"`
	Pids         int  `toml:"pids" json:"pids,omitzero"`
	StrictLimits bool `toml:"strict_limits" json:"strict_limits,omitzero"`

	// Rules are for the tasks that choose none. In an experiment, the default is those
	// that the run's folder began with, and for a new one [schema.RulesConnected]. In a
	// [Job] or [Needs] it is [schema.RulesIsolated], which those have always meant.
	Rules schema.Rules `toml:"rules" json:"rules,omitzero"`
}

// Sources returns Images with each relative path, as in "oci:FOLDER", started at dir.
func (c SandboxConfig) Sources(dir string) map[string]string {
	sources := maps.Clone(c.Images)
	for from, source := range sources {
		scheme, path, _ := strings.Cut(source, ":")
		if (scheme == "oci" || scheme == "docker-archive") && !filepath.IsAbs(path) {
			sources[from] = scheme + ":" + filepath.Join(dir, path)
		}
	}
	return sources
}

// RetryConfig describes an [agent.Retry]. Each time has a unit, as in "90s".
type RetryConfig struct {
	Tries   int    `toml:"tries"`
	Backoff string `toml:"backoff"`
	Silence string `toml:"silence"`
	Timeout string `toml:"timeout"`
}

// Mode is a way of choosing which attempts to make.
type Mode string

// The modes.
const (
	Grid   Mode = "grid"   // every task, policy and replicate
	Ladder Mode = "ladder" // on each task, the cheapest policy first, until one passes
	Live   Mode = "live"   // what a strategy asks for

	// Adaptive runs the cheap policies on every task, and the frontier on the tail.
	Adaptive Mode = "adaptive"

	// Race runs each policy only until the cheapest that reaches a floor is known.
	Race Mode = "race"
)

// CollectConfig chooses the mode.
type CollectConfig struct {
	Mode Mode `toml:"mode"` // Grid by default

	// Full is the share of tasks on which a ladder or an adaptive collection runs
	// every policy.
	Full float64 `toml:"full"`

	Tail Tail `toml:"tail"` // AnyFailed by default

	// These are a race's [metrics.RaceRules].
	Floor       *float64 `toml:"floor"`
	Alpha       *float64 `toml:"alpha"`
	CostMargin  *float64 `toml:"cost_margin"`
	FloorMargin *float64 `toml:"floor_margin"`

	// Strategy is a reference strategy's name or a saved strategy's file, and
	// Embedder the endpoint that the latter was trained with, if any.
	Strategy string          `toml:"strategy"`
	Embedder *EmbedderConfig `toml:"embedder"`
}

// EmbedderConfig is an OpenAI-compatible embeddings endpoint. The price sheet
// must list its model.
type EmbedderConfig struct {
	Model      string `toml:"model"`
	BaseURL    string `toml:"base_url"`
	APIKeyEnv  string `toml:"api_key_env"`
	Dimensions int    `toml:"dimensions"`
	MaxBytes   int    `toml:"max_bytes"`
}

// Load reads an experiment file of up to 1 MiB. An unknown key is an error;
// [NewPlan] checks the values.
func Load(path string) (Config, error) {
	c := Config{File: path, Dir: filepath.Dir(path), Replicates: defaultReplicates, Workers: defaultWorkers}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return Config{}, fmt.Errorf("%s is a folder: give an experiment file, such as %s", path, filepath.Join(path, "experiment.toml"))
	}
	if err := tomlfile.Read(path, &c); err != nil {
		return Config{}, err
	}
	// In a file, a zero was typed, and does not ask for the default.
	f := faults{file: path}
	f.check(c.Replicates != 0, "replicates", "it must be at least 1")
	f.check(c.Workers != 0, "workers", "it must be at least 1")
	return c, f.err()
}

// path resolves a path that the file names.
func (c *Config) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.Dir, name)
}

// faults collects all that is wrong with a file, each under its key.
type faults struct {
	file string
	list []error
}

func (f *faults) add(key string, err error) {
	if err != nil {
		f.list = append(f.list, fmt.Errorf("%s: %w", strings.TrimPrefix(f.file+": "+key, ": "), err))
	}
}

func (f *faults) check(ok bool, key, format string, args ...any) {
	if !ok {
		f.add(key, fmt.Errorf(format, args...))
	}
}

// duration reads a time that may be unset.
func (f *faults) duration(key, text string) time.Duration {
	d, err := time.ParseDuration(text)
	f.check(text == "" || err == nil && d > 0, key, `%q is not a positive time with a unit, such as "90s" or "5m"`, text)
	return d
}

// dollars reads an amount that may be unset.
func (f *faults) dollars(key string, amount *float64) schema.Opt[schema.USD] {
	const most = 1e9
	if amount == nil {
		return schema.Opt[schema.USD]{}
	}
	if *amount >= 0 && *amount <= most {
		return schema.Some(schema.Dollars(*amount))
	}
	f.check(false, key, "%v is not from 0 to %.0f dollars", *amount, most)
	return schema.Opt[schema.USD]{}
}

func (f *faults) err() error { return errors.Join(f.list...) }

// or returns what p points to, or the fallback.
func or[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}
