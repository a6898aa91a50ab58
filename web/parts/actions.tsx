import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { type Failure, failureOf } from '../../src/protocol/errors.ts';
import { Cell, useCell } from '../cell.ts';
import { refresh } from '../live.ts';
import { setQuery } from '../route.ts';
import { Problem } from './layout.tsx';

const TYPING_MS = 250;

const lastFailure = new Cell<Failure | undefined>(undefined);

/** The button that failed may be gone by then, as when someone else answered first. */
export function Toast(): VNode | null {
  const error = useCell(lastFailure);
  if (!error) return null;
  return (
    <div class="toast">
      <Problem error={error} />
      <button type="button" onClick={() => lastFailure.set(undefined)}>
        Dismiss
      </button>
    </div>
  );
}

interface ActionProps {
  children: string;
  work: () => Promise<unknown>;
  tone?: 'primary' | 'danger';
  /** Asked first. */
  question?: string;
}

export function Action({ children, work, tone, question }: ActionProps): VNode {
  const [isBusy, setBusy] = useState(false);
  const dialog = useRef<HTMLDialogElement>(null);
  // A button that is answered often goes away, and would take the keyboard's place with it.
  const wasUsed = useRef(false);
  useEffect(
    () => () =>
      void (
        wasUsed.current &&
        document.activeElement === document.body &&
        document.querySelector('h1')?.focus()
      ),
    [],
  );
  async function act(): Promise<void> {
    dialog.current?.close();
    if (isBusy) return;
    wasUsed.current = true;
    setBusy(true);
    lastFailure.set(await work().then(() => undefined, failureOf));
    setBusy(false);
    refresh();
  }
  return (
    <>
      <button
        type="button"
        class={tone}
        aria-disabled={isBusy}
        onClick={question ? () => dialog.current?.showModal() : act}
      >
        {children}
      </button>
      {question && (
        <dialog ref={dialog} aria-label={children}>
          <p>{question}</p>
          <div class="row end">
            <button type="button" onClick={() => dialog.current?.close()}>
              Leave it
            </button>
            <button type="button" class="primary" onClick={act}>
              {children}
            </button>
          </div>
        </dialog>
      )}
    </>
  );
}

/** Keeps its text in the address, under `search`. The key / jumps to it. */
export function SearchBox({ label, value }: { label: string; value: string }): VNode {
  const [text, setText] = useState(value);
  const [box, timer] = [useRef<HTMLInputElement>(null), useRef(0)];
  useEffect(() => setText((typed) => (typed.trim() === value ? typed : value)), [value]);
  useEffect(() => {
    function jump(event: KeyboardEvent): void {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      box.current?.focus();
    }
    addEventListener('keydown', jump);
    return () => {
      clearTimeout(timer.current);
      removeEventListener('keydown', jump);
    };
  }, [box, timer]);
  function type(typed: string): void {
    setText(typed);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => setQuery({ search: typed.trim(), before: undefined }), TYPING_MS);
  }
  return (
    <input
      ref={box}
      type="search"
      aria-label={label}
      placeholder={`${label}  ( / )`}
      maxLength={200}
      value={text}
      onInput={(event) => type(event.currentTarget.value)}
    />
  );
}
