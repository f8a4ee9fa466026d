package stat

// powerTrials is how many runs [PowerCurve] simulates. Its error is under a point.
const powerTrials = 4000

// PowerCurve returns, for each number of tasks from 0 to most, the chance that a
// sign-flip test finds a positive mean, when each task's difference is drawn from
// values. z is the test's normal quantile, and step its continuity correction:
// half the distance between the sums that flipping signs can give.
func PowerCurve(values []float64, z, step float64, most int, seed uint64) []float64 {
	found := make([]float64, most+1)
	for trial := range powerTrials {
		s := newStream(seed, trial)
		var sum, squares float64
		for n := 1; n <= most; n++ {
			d := values[(s.next()>>32)*uint64(len(values))>>32]
			sum, squares = sum+d, squares+float64(d*d)
			if x := sum - step; x > 0 && x*x > z*z*squares {
				found[n]++
			}
		}
	}
	for n := range found {
		found[n] /= powerTrials
	}
	return found
}
