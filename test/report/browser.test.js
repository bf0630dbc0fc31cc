// A reviewer's work, in each browser. It is one file so that each report is written, and each browser started, once.
import t from 'tap';
import { inBrowsers } from '../fixtures/browser.js';
import { display } from './display.js';
import { finding } from './finding.js';
import { hostile } from './hostile.js';
import { places } from './places.js';
import { reading } from './reading.js';
import { writeReports } from './reports.js';

/** Each topic gives its cases by the report that they read, so that each report is loaded once. */
function casesOf(reports) {
  const topics = [display, reading, finding, places, hostile].map((topic) => topic(reports));
  const inOrder = ['crashed', 'altered', 'mcpRed', 'made'].flatMap((name) => topics.map((topic) => topic[name]));
  return Object.assign({}, ...inOrder);
}

inBrowsers(t, writeReports(t).then(casesOf));
