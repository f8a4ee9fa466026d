package agent

import "fmt"

// maxArtifacts bounds what each attempt under way holds in memory.
const maxArtifacts = 64 << 20

// An archive receives the artifacts of one submission.
type archive []byte

func (a *archive) Write(p []byte) (int, error) {
	if len(*a)+len(p) > maxArtifacts {
		return 0, fmt.Errorf("they are larger than the limit of %d MiB", maxArtifacts>>20)
	}
	*a = append(*a, p...)
	return len(p), nil
}
