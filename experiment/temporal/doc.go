// Package temporal runs an experiment's attempts on many machines, through a
// Temporal cluster.
//
// One process, the coordinator, opens the run as usual with a [Cluster] as its
// attempter. It keeps the ledger and the spend wall, so the run's folder is the
// same as a local run's. Any number of others call [Cluster.Work].
//
// A workflow with one activity holds a slot on a worker. The slot runs that
// workflow's attempt, and for up to a minute begins any others that the coordinator
// hands it. A worker's messages to the coordinator travel in batches, each a short
// workflow. So no history grows with the size of a run, and short attempts cost the
// server little. Histories hold names, digests and amounts. Task packages, prompts,
// rows and trajectories travel through a store, by digest, and model keys never
// leave the workers.
//
// A worker spends only an allowance that the coordinator has reserved against the
// wall, and asks for another when the next call might not fit. If the worker is
// lost, its attempt is charged the allowance in full, excluded and run again. If
// the coordinator is lost, attempts go on until they end or need an allowance,
// and the next coordinator of that folder picks them up.
package temporal
