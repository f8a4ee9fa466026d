package evidence

import (
	"fmt"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/schema"
)

// readCensus returns the zero census for an empty path.
func readCensus(path string) (gate.Census, error) {
	if path == "" {
		return gate.Census{}, nil
	}
	var file struct {
		Tasks    int `json:"n"`
		Coverage struct {
			Router  schema.Opt[int] `json:"router_measured"`
			Control schema.Opt[int] `json:"control_measured"`
			gate.CensusClaims
		} `json:"coverage"`
	}
	if err := readJSON(path, &file); err != nil {
		return gate.Census{}, err
	}
	c := file.Coverage
	if file.Tasks == 0 || !c.Router.OK() || !c.Control.OK() {
		return gate.Census{}, fmt.Errorf("%s: a census needs n, coverage.router_measured and coverage.control_measured", path)
	}
	return gate.Census{Tasks: file.Tasks, RouterMeasured: c.Router.Or(0), ControlMeasured: c.Control.Or(0), Claims: c.CensusClaims}, nil
}
