import type { JSX } from 'preact';
import type { ReportData } from '../../data/report.js';
import { Fold, Some, Text } from './pieces.js';

const FIRST_LINES = 10;

/** The lack of a scope matters most, so it does not fold. */
export const NotEvaluated = ({
  lacksScope,
  notEvaluated,
}: Pick<ReportData, 'lacksScope' | 'notEvaluated'>): JSX.Element => (
  <>
    {lacksScope && (
      <p class="top-unchecked">
        No <code>--scope</code> was given, so no target was checked against one.
      </p>
    )}
    {notEvaluated.length > 0 && (
      <Fold prints summary={<span class="quiet">Some {lacksScope && 'other '}rules were not evaluated</span>}>
        {() => (
          <div class="top-details">
            <Some items={notEvaluated} first={FIRST_LINES}>
              {(line) => (
                <li>
                  <Text of={line} />
                </li>
              )}
            </Some>
          </div>
        )}
      </Fold>
    )}
  </>
);
