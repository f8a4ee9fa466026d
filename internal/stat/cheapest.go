package stat

import "slices"

// Cheapest returns each policy's share of the resamples in which its cost per
// success is the least. Policies that tie in a resample, even at infinity, share
// it. All have a value for every task.
//
// If cautious, the resamples are those of [Bootstrap.Costs], and each policy
// meets an unseen task of its own, which it fails in half of them.
func (b Bootstrap) Cheapest(policies []Outcomes, cautious bool) []float64 {
	winners := make([][]int, b.N())
	b.contests([][]Outcomes{policies}, cautious, func(i int, costs []float64) {
		least := slices.Min(costs)
		for k, c := range costs {
			if c <= least*(1+tolerance) {
				winners[i] = append(winners[i], k)
			}
		}
	})
	shares := make([]float64, len(policies))
	for _, tied := range winners {
		for _, k := range tied {
			shares[k] += 1 / float64(len(tied))
		}
	}
	for k := range shares {
		shares[k] /= float64(b.N())
	}
	return shares
}

// Below is [Bootstrap.Cheapest] for the first of each pair, all on the same tasks.
func (b Bootstrap) Below(pairs [][2]Outcomes, cautious bool) []float64 {
	var shares []float64
	for chunk := range slices.Chunk(pairs, batch) {
		fields, wins := make([][]Outcomes, len(chunk)), make([][]float64, len(chunk))
		for k := range chunk {
			fields[k], wins[k] = chunk[k][:], make([]float64, b.N())
		}
		b.contests(fields, cautious, func(i int, costs []float64) {
			for k := range wins {
				switch x, y := costs[2*k], costs[2*k+1]; {
				case x*(1+tolerance) < y:
					wins[k][i] = 1
				case x <= y*(1+tolerance):
					wins[k][i] = 0.5
				}
			}
		})
		for _, w := range wins {
			shares = append(shares, Mean(w, nil))
		}
	}
	return shares
}

// contests calls visit, as [Bootstrap.Sums] does, with the cost per success of
// every policy of every field.
func (b Bootstrap) contests(fields [][]Outcomes, cautious bool, visit func(i int, costs []float64)) {
	columns := ratioColumns(slices.Concat(fields...))
	each := func(cost func(i, k int, charges, successes float64) float64) func(int, []float64) {
		return func(i int, sums []float64) {
			costs := sums[:len(sums)/2] // each is written after its two sums are read
			for k := range costs {
				costs[k] = cost(i, k, sums[2*k], sums[2*k+1])
			}
			visit(i, costs)
		}
	}
	if !cautious {
		b.Sums(columns, each(func(_, _ int, charges, successes float64) float64 { return Divide(charges, successes) }))
		return
	}
	var contenders []contender
	for _, field := range fields {
		contenders = append(contenders, b.contenders(field)...)
	}
	b.smoothSums(columns, each(func(i, k int, charges, successes float64) float64 { return contenders[k].cost(i, charges, successes) }))
}

// A contender is a policy and the unseen task that it meets.
type contender struct {
	seed                   uint64
	weight, solved, failed float64
}

// contenders seeds each policy's luck by its place in the ranking, so that neither
// names nor order matter, and equal policies get equal shares.
func (b Bootstrap) contenders(policies []Outcomes) []contender {
	values := make([]float64, len(policies))
	for k, o := range policies {
		values[k] = o.Value()
	}
	contenders := make([]contender, len(policies))
	for k, o := range policies {
		var place uint64
		for _, v := range values {
			if v*(1+tolerance) < values[k] {
				place++
			}
		}
		p := o.profile()
		contenders[k] = contender{Mix(Mix(^b.Seed) + place), p.weight / weightUnit, min(p.mean, values[k]), p.charge(p.failure(pairedFailureCost))}
	}
	return contenders
}

func (c contender) cost(i int, charges, successes float64) float64 {
	r := Mix(c.seed + uint64(i))
	w := float64(c.weight * exponentials()[r>>(64-weightBits)])
	if r&1 == 0 {
		return Divide(charges+float64(w*c.failed), successes)
	}
	return Divide(charges+float64(w*c.solved), successes+w)
}
