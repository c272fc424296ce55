/** From the panel, which is sent a `LastRun`. None carries text: the extension goes by its own copy of the report. */
export interface FromView {
  type: 'ready' | 'again' | 'pin' | 'copy';
}
