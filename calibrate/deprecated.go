package calibrate

// Policy is the former name of [Frozen].
//
// Deprecated: use Frozen.
type Policy = Frozen

// PolicyTask is the former name of [FrozenTask].
//
// Deprecated: use FrozenTask.
type PolicyTask = FrozenTask

// FloorRate is the former name of [ProbeRate].
//
// Deprecated: use ProbeRate.
type FloorRate = ProbeRate

// LoadPolicy calls [LoadFrozen].
//
// Deprecated: use LoadFrozen.
func LoadPolicy(path string) (*Frozen, error) { return LoadFrozen(path) }
