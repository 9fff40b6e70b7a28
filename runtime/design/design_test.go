package design_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm/runtime/data"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan/plantest"
)

func sorted(t *testing.T, unit, table string) *design.Design {
	t.Helper()
	model := plantest.Model(t, "param theta ~ flat()\n"+unit)
	schema, err := model.Schema()
	if err != nil {
		t.Fatal(err)
	}
	set, err := data.Read("data.csv", strings.NewReader(table), schema)
	if err != nil {
		t.Fatal(err)
	}
	d, err := design.New(model, set)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func requireEqual[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestUnitsShareAGroupIfTheirInputsAndGapsAgree(t *testing.T) {
	d := sorted(t, "unit {\ninput z\nobserve y ~ normal([theta, z], 1)\n}", "z,y1,y2\n1,5,6\n2,5,6\n1,NA,7\n1,8,9\n1,NA,3\n2,4,NA\n")
	c := d.Cohorts[0]
	requireEqual(t, "cohorts, cases and missing values", []int{len(d.Cohorts), c.Cases, d.Missing}, 1, 2, 3)
	requireEqual(t, "groups", c.GroupOf, 0, 1, 2, 0, 2, 3)
	requireEqual(t, "sizes", c.Sizes(), 2, 1, 2, 1)
	requireEqual(t, "masks", slices.Concat(c.Mask(0), c.Mask(2), c.Mask(3)), 1, 1, 0, 1, 1, 0)
	requireEqual(t, "the last unit's input", c.Member(5)[c.Unit.Inputs[0].Value], 2)
}

const grouped = "unit by id {\ninput time[]\ninput skip[]\nobserve y ~ normal(theta * time, 1) if skip == 0\n}"

func TestCohortsGoByTheirRows(t *testing.T) {
	d := sorted(t, grouped, "id,time,skip,y\na,1,0,10\nb,1,0,20\na,2,0,11\nc,1,0,30\nc,3,0,31\n")
	short, long := d.Cohorts[0], d.Cohorts[1]
	requireEqual(t, "units", slices.Concat(short.Units, long.Units), 1, 0, 2)
	requireEqual(t, "times", long.Inputs[long.Unit.Inputs[0].Value], 1, 1, 2, 3)
	requireEqual(t, "observations", slices.Concat(long.Observed...), 10, 30, 11, 31)
	if long.Present != nil {
		t.Error("complete units have a mask")
	}
	wide, table := long.Data(long.Inputs)
	if skip := long.Unit.Inputs[1].Value; wide[skip] != nil || len(table.Values[skip]) != 2 {
		t.Error("an input that all units share is repeated for each")
	}
}

func TestARowThatDoesNotCountIsNotMissing(t *testing.T) {
	d := sorted(t, grouped, "id,time,skip,y\na,0,1,NA\na,1,0,NA\na,2,0,5\nb,0,1,9\nb,1,0,4\nb,2,0,5\n")
	c := d.Cohorts[0]
	requireEqual(t, "missing values and cases", []int{d.Missing, c.Cases}, 1, 1)
	requireEqual(t, "masks", slices.Concat(c.Mask(0), c.Mask(1)), 0, 0, 1, 0, 1, 1)
}
