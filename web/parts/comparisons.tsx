import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Output } from '../../src/protocol/catalog.ts';
import { call } from '../api.ts';
import { useQuery } from '../live.ts';
import { Action } from './actions.tsx';
import { Card, Loaded } from './layout.tsx';
import { Badge, Text } from './text.tsx';

type Compared = Output<'eyes.comparisons'>['comparisons'][number];

/** The pictures of so many are fetched unasked. */
const OPEN_AT_FIRST = 5;

function Picture({ title, image }: { title: string; image: string }): VNode {
  return (
    <figure>
      <figcaption class="muted">{title}</figcaption>
      <Loaded query={useQuery('eyes.image', { image }, false)}>
        {({ png }) => <img alt={title} src={`data:image/png;base64,${png}`} />}
      </Loaded>
    </figure>
  );
}

function Comparison({ compared, isOpenAtFirst }: { compared: Compared; isOpenAtFirst: boolean }): VNode {
  const { id = '', name, changed, summary, before, after, difference, acceptance } = compared;
  const [[isOpen, setOpen], [isLarge, setLarge]] = [useState(isOpenAtFirst), useState(false)];
  return (
    <li class="item">
      <div class="row apart">
        <div class="row">
          <Badge
            state={
              acceptance && acceptance !== 'waiting'
                ? acceptance
                : !before
                  ? 'new'
                  : changed
                    ? 'changed'
                    : 'same'
            }
          />
          <strong>
            <Text>{name}</Text>
          </strong>
        </div>
        <div class="row">
          <button type="button" onClick={() => (isOpen ? setLarge(!isLarge) : setOpen(true))}>
            {!isOpen ? 'Show' : isLarge ? 'Side by side' : 'Full size'}
          </button>
          {acceptance === 'waiting' && (
            <Action tone="primary" work={() => call('eyes.accept', { check: id })}>
              Accept as baseline
            </Action>
          )}
        </div>
      </div>
      {changed && <Text>{summary}</Text>}
      {isOpen && (
        <div class={isLarge ? 'shots large' : 'shots'}>
          {before && <Picture title="Before" image={before.image} />}
          <Picture title="After" image={after.image} />
          {difference && <Picture title="Difference" image={difference} />}
        </div>
      )}
    </li>
  );
}

/** Nothing, for a run that compared no pages. */
export function Comparisons({ run }: { run: string }): VNode | null {
  const { comparisons = [] } = useQuery('eyes.comparisons', { run }).data ?? {};
  const changed = comparisons.filter((each) => each.changed);
  if (comparisons.length === 0) return null;
  return (
    <Card title="Pages" aside={`${changed.length} of ${comparisons.length} changed`}>
      <ul>
        {[...changed, ...comparisons.filter((each) => !each.changed)].map((each, place) => (
          <Comparison key={each.id} compared={each} isOpenAtFirst={each.changed && place < OPEN_AT_FIRST} />
        ))}
      </ul>
    </Card>
  );
}
