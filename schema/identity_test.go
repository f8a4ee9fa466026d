package schema_test

import (
	"encoding/json"
	"testing"

	"github.com/assay-eval/assay/schema"
)

// Stored ledgers hold these digests, so the encoding may never change.
func TestIdentityEncodingIsFrozen(t *testing.T) {
	model := schema.Model{Name: "m", Effort: "low", Sampling: json.RawMessage(`{"top_p": 1, "temperature": 0.0}`)}
	const text = `{"encoding":"assay.identity.v1","model":{"effort":"low","name":"m","sampling":{"temperature":0.0,"top_p":1}}}`
	if got, err := model.Canonical(); err != nil || string(got) != text {
		t.Errorf("Canonical() = %s, %v; want %s", got, err, text)
	}
	id, _ := model.ID()
	if want := "sha256:3a78fd9420c690d4f1aecbcf8af9be24efd295f9887fd9cefaf0150450623344"; id.String() != want { // from sha256sum
		t.Errorf("ID() = %s, want %s", id, want)
	}
	want := `{"agent":{"name":"a"},"encoding":"assay.identity.v1","model_id":"` + id.String() + `"}`
	if got, _ := (schema.Agent{Name: "a"}).ID(id); got != schema.Digest([]byte(want)) {
		t.Errorf("the policy's ID is not the digest of %s", want)
	}
}

func TestBadSamplingHasNoIdentity(t *testing.T) {
	if id, err := (schema.Model{Name: "m", Sampling: json.RawMessage(`{`)}).ID(); err == nil {
		t.Errorf("got %v, want an error", id)
	}
}

func TestIDAsText(t *testing.T) {
	want := map[schema.ID]int{schema.Digest([]byte("a")): 1, {}: 2}
	data, _ := json.Marshal(want)
	var got map[schema.ID]int
	if err := json.Unmarshal(data, &got); err != nil || got[schema.Digest([]byte("a"))] != 1 || got[schema.ID{}] != 2 {
		t.Errorf("%s came back as %v, %v", data, got, err)
	}
	for _, bad := range []string{"sha256:12", "md5:00", schema.Digest(nil).String()[7:]} {
		if _, err := schema.ParseID(bad); err == nil {
			t.Errorf("ParseID(%q) gave no error", bad)
		}
	}
}
