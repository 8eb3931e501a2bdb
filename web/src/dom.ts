// Pages are functions that describe elements, and patch() makes the document match. Strings only
// ever become text nodes and attribute values, so no text of a user's can turn into markup.

type Handler = (event: never) => void;
/** A function is an event's handler, or under `painted`, is given the element after each patch. */
export type Attributes = Record<string, string | number | boolean | undefined | Handler>;
export type Child = View | string | false | undefined | Child[];

export interface View {
  tag: string;
  attributes: Attributes;
  children: (View | string)[];
}

function flatten(children: Child[]): (View | string)[] {
  // What is left out keeps its place, so that its neighbours keep their elements and the focus.
  return children.flatMap((child) => (Array.isArray(child) ? flatten(child) : [child === false ? "" : (child ?? "")]));
}

/** `name` is a tag with any classes, such as `p.note`. */
export function h(name: string, attributes: Attributes = {}, ...children: Child[]): View {
  const [tag = "div", ...classes] = name.split(".");
  if (typeof attributes.class === "string") classes.push(attributes.class);
  return {
    tag,
    attributes: { ...attributes, class: classes.join(" ").trim() || undefined },
    children: flatten(children),
  };
}

export function classes(wanted: Record<string, boolean | undefined>): string {
  return Object.keys(wanted)
    .filter((name) => wanted[name])
    .join(" ");
}

const shown = new WeakMap<Node, View>();

function update(element: Element, view: View): void {
  const old = shown.get(element)?.attributes ?? {};
  for (const name of Object.keys({ ...old, ...view.attributes })) {
    const value = view.attributes[name];
    if (value === old[name] || name === "painted") continue;
    if (name.startsWith("on")) Reflect.set(element, name, value);
    // The content policy forbids the attribute, but not the property.
    else if (name === "style") (element as HTMLElement).style.cssText = typeof value === "string" ? value : "";
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  shown.set(element, view);
  patch(element, view.children);
  const painted = view.attributes.painted;
  if (typeof painted === "function") painted(element as never);
}

function create(parent: Element, view: View | string): Node {
  if (typeof view === "string") return new Text(view);
  const isDrawn = view.tag === "svg" || parent instanceof SVGElement;
  return isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", view.tag) : document.createElement(view.tag);
}

function fits(node: Node, view: View | string): boolean {
  if (typeof view === "string") return node instanceof Text;
  const old = shown.get(node);
  return old?.tag === view.tag && old.attributes["data-key"] === view.attributes["data-key"];
}

export function patch(parent: Element, views: (View | string)[]): void {
  const nodes = [...parent.childNodes];
  views.forEach((view, place) => {
    const old = nodes[place];
    const node = old && fits(old, view) ? old : create(parent, view);
    if (!old) parent.append(node);
    else if (old !== node) old.replaceWith(node);
    if (typeof view !== "string") update(node as Element, view);
    else if (node.nodeValue !== view) node.nodeValue = view;
  });
  for (const node of nodes.slice(views.length)) node.remove();
}

let draw = (): void => undefined;
let isDue = false;

/** Describes the page again, soon. */
export function redraw(): void {
  if (isDue) return;
  isDue = true;
  setTimeout(() => {
    isDue = false;
    draw();
  });
}

export function mount(root: Element, page: () => View[]): void {
  draw = () => {
    patch(root, page());
  };
  // Any of these may have changed what a page remembers.
  for (const kind of ["click", "input", "keydown", "submit", "hashchange", "resize"]) addEventListener(kind, redraw);
  draw();
}
