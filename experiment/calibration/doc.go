// Package calibration carries a [calibrate.Plan] out, and keeps it in a folder.
//
// [Load] reads a plan file. [Run] collects each phase through package experiment,
// in one run folder and under one spend wall, and takes up where it left off when
// called again. [Analyze] does the same sums on rows that exist already.
//
// Either adds these files to the folder, each with a format version:
//
//	plan.json         the plan and its tasks, as registered before collection
//	policy.json       the frozen calibration, once there is one
//	calibration.json  every decision and figure; see [ReadResult]
//	reprice/          the other price sheets that were tried
package calibration
