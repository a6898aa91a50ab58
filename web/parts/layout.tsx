import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Failure } from '../../src/protocol/errors.ts';
import type { Query } from '../live.ts';
import { Text } from './text.tsx';

type Children = { children?: ComponentChildren };

export function Page({
  title,
  above,
  beside,
  actions,
  children,
}: Children & { title: string } & Partial<Record<'above' | 'beside' | 'actions', ComponentChildren>>): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · Autonomic`;
  }, [title]);
  // A keyboard or a screen reader then goes on from the top of the new page.
  useEffect(() => {
    scrollTo(0, 0);
    heading.current?.focus();
  }, []);
  return (
    <>
      <header class="page-head">
        <div>
          {above && <p class="muted">{above}</p>}
          <div class="row">
            <h1 ref={heading} tabIndex={-1}>
              <Text>{title}</Text>
            </h1>
            {beside}
          </div>
        </div>
        <div class="row">{actions}</div>
      </header>
      {children}
    </>
  );
}

export function Card({
  title,
  aside,
  children,
}: Children & { title: string; aside?: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <div class="row muted">{aside}</div>
      </header>
      {children}
    </section>
  );
}

/** Says what would be here, and the command that leads to it. */
export function Empty({ title, command, children }: Children & { title: string; command?: string }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {command && <code>{command}</code>}
    </div>
  );
}

export function Problem({ error }: { error: Failure }): VNode {
  return (
    <p class="problem" role="alert">
      <Text>{error.message}</Text>
      {error.hint && <Text muted>{error.hint}</Text>}
    </p>
  );
}

/** While the server is away, the last data stays, and the sidebar says so. */
export function Loaded<Data>({
  query: { data, error },
  children,
}: {
  query: Query<Data>;
  children: (data: Data) => ComponentChildren;
}): VNode {
  return (
    <>
      {error && (!data || error.code !== 'offline') && <Problem error={error} />}
      {data ? children(data) : !error && <p class="loading">Loading…</p>}
    </>
  );
}

export type Column<Row> = [heading: string, cell: (row: Row) => ComponentChildren, align?: 'number'];

export function Table<Row>({
  rows,
  columns,
  keyOf,
}: {
  rows: readonly Row[];
  columns: Column<Row>[];
  keyOf: (row: Row, index: number) => string | number;
}): VNode {
  return (
    <div class="scrolls">
      <table>
        <thead>
          <tr>
            {columns.map(([heading, , align]) => (
              <th key={heading} class={align}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={keyOf(row, index)}>
              {columns.map(([heading, cell, align]) => (
                <td key={heading} class={align}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Figures({ figures }: { figures: [label: string, value: string, note?: string][] }): VNode {
  return (
    <dl class="figures">
      {figures.map(([label, value, note]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd class="value">{value}</dd>
          {note && <dd class="muted">{note}</dd>}
        </div>
      ))}
    </dl>
  );
}

export function Choices({
  label,
  choices,
}: {
  label: string;
  choices: { text: string; href: string; isCurrent: boolean }[];
}): VNode {
  return (
    <nav class="choices" aria-label={label}>
      {choices.map(({ text, href, isCurrent }) => (
        <a key={href} href={href} aria-current={isCurrent ? 'true' : undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}
