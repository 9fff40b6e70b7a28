package result

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
)

// The sample was written by the first release. It must stay readable for as long as Format is 1.
func TestFormat1IsRead(t *testing.T) {
	text, err := os.ReadFile("testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	var run Run
	if err := json.Unmarshal(text, &run); err != nil {
		t.Fatal(err)
	}
	at := run.Results[1].(*Fisher).Points[1].At
	if at.String() != "theta = 2, z ~ uniform" || !at[0].Swept || at[1].Swept {
		t.Errorf("the second point is at %#v", at)
	}
	again, err := json.Marshal(run)
	var stored, written any
	if err != nil || json.Unmarshal(text, &stored) != nil || json.Unmarshal(again, &written) != nil {
		t.Fatal(err)
	}
	requireHeld(t, "", stored, written)
}

// requireHeld compares JSON values, of which the second may have more keys.
func requireHeld(t *testing.T, path string, stored, written any) {
	switch stored := stored.(type) {
	case map[string]any:
		written, _ := written.(map[string]any)
		for key, value := range stored {
			requireHeld(t, path+"."+key, value, written[key])
		}
		return
	case []any:
		if written, _ := written.([]any); len(written) == len(stored) {
			for i, value := range stored {
				requireHeld(t, path+"[]", value, written[i])
			}
			return
		}
	}
	if !reflect.DeepEqual(stored, written) {
		t.Errorf("%s was %v and is now %v", path, stored, written)
	}
}

func TestWhatIsNoRunIsRefused(t *testing.T) {
	for text, words := range map[string]string{
		`{"format": 2}`: "format 2",
		`{"format": 1, "results": [{"task": "guess"}]}`:                      `no task "guess"`,
		`{"format": 1, "results": [null]}`:                                   "no task",
		`{"format": 1, "results": [{"task": "posterior", "at": [1]}]}`:       "must be an object",
		`{"format": 1, "results": [{"task": "posterior", "at": {"a": {}}}]}`: "result 1",
	} {
		if err := json.Unmarshal([]byte(text), &Run{}); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s gives the error %v", text, err)
		}
	}
}
