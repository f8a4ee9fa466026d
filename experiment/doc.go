// Package experiment runs tasks against models under a hard spending limit, and
// records every attempt so that a run can be stopped, or killed, and resumed.
//
// The steps are separate, and each can be used alone:
//
//   - [Load] reads an experiment file into a [Config], which a program may also
//     write as a literal.
//   - [NewPlan] reads and checks the tasks, prices and models. [Plan.Preview] says
//     what running it would do, its likely cost, and the most that it could cost.
//   - [Open] takes a folder for the run, or takes up the run that is there.
//   - [Run.Collect] makes the attempts that are missing: the full grid, a
//     cheap-first ladder, the frontier on the tail alone, or what a live strategy
//     asks for. [Run.Cells] and [Run.Route] do the same for a program's own cells
//     or strategy.
//   - Each attempt is a [Job] for an [Attempter]. [Local] runs the repair loop in a
//     sandbox on this machine, with the [Backends] that the program links.
//
// # The spend wall
//
// Every paid call first reserves its worst case at a wall of package
// pricing/spend, whose journal is in the run's folder and whose limit is
// Config.MaxUSD. An attempt that the wall cuts short is excluded, never failed.
package experiment
