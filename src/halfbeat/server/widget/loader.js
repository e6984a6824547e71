// Served as /widget.js. A plain script tag cannot run a module, so this loads the rest.
{
  const { src, dataset } = document.currentScript;
  import(new URL("widget/main.js", src)).then(({ mount }) => mount({ ...dataset }));
}
