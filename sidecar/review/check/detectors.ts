// Every detector. What users give is read once, before any evidence, so that a mistake in it is refused at once.
import type { Subject } from '../model/subject.js';
import { loadClaims } from './claims/detector.js';
import { Programs } from './programs.js';
import { loadRecorder } from './recorder/detector.js';
import type { CheckOptions, Detector, DetectorOf } from './rule.js';
import { loadScope } from './scope/detector.js';
import { loadSigma } from './sigma/detector.js';

const LOADERS: ((options: CheckOptions) => DetectorOf)[] = [loadScope, loadRecorder, loadSigma, loadClaims];

export function loadDetectors(options: CheckOptions): (subject: Subject) => Detector[] {
  const makers = LOADERS.map((load) => load(options));
  return (subject) => {
    const programs = new Programs();
    return makers.map((make) => make(subject, programs));
  };
}
