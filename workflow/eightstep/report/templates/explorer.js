(() => {
  const element = (name) => document.getElementById(`explorer-${name}`);
  const models = JSON.parse(element("data").textContent);
  const range = (count) => Array.from({ length: count }, (_, place) => place);
  const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
  const extent = (values) => values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);
  const written = (value, step) => Number(value.toPrecision(Math.min(15, 3 + Math.max(0, Math.log10(Math.abs(value) / step)))));

  function unpack({ low, step, levels }) {
    const bytes = Uint8Array.from(atob(levels), (letter) => letter.charCodeAt(0));
    return range(bytes.length / 2).map((draw) => low + step * (bytes[2 * draw] + 256 * bytes[2 * draw + 1]));
  }

  function ticks([low, high]) {
    const power = 10 ** Math.floor(Math.log10((high - low) / 4));
    const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) <= 5);
    const first = Math.ceil(low / step);
    return range(Math.floor(high / step) - first + 1).map((place) => [(first + place) * step, step]);
  }

  function plot(name, xLabel, yLabel, xs, ys) {
    const canvas = element(name);
    const [width, height, left, bottom] = [canvas.clientWidth, canvas.clientHeight, 68, 40];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    canvas.setAttribute("aria-label", `${name}: ${yLabel} against ${xLabel}`);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const x = (value) => left + ((value - xs[0]) / (xs[1] - xs[0])) * (width - left - 16);
    const y = (value) => height - bottom - 4 - ((value - ys[0]) / (ys[1] - ys[0])) * (height - bottom - 14);
    Object.assign(pen, { font: "12px system-ui, sans-serif", fillStyle: "#333", strokeStyle: "#aaa", textAlign: "center" });
    pen.strokeRect(left, 4, width - left - 16, height - bottom - 4);
    for (const [tick, step] of ticks(xs)) pen.fillText(written(tick, step), x(tick), height - bottom + 15);
    pen.fillText(xLabel, (left + width) / 2, height - 6);
    pen.rotate(-Math.PI / 2);
    pen.fillText(yLabel, (bottom - height) / 2, 12, height - bottom);
    pen.rotate(Math.PI / 2);
    pen.textAlign = "right";
    for (const [tick, step] of ticks(ys)) pen.fillText(written(tick, step), left - 5, y(tick) + 4, left - 22);
    return {
      line(points, colour, lineWidth) {
        Object.assign(pen, { strokeStyle: colour, lineWidth });
        pen.beginPath();
        for (const [a, b] of points) pen.lineTo(x(a), y(b));
        pen.stroke();
      },
      marks(points, colour, sign) {
        Object.assign(pen, { fillStyle: colour, textAlign: "center", textBaseline: "middle", font: "bold 14px sans-serif" });
        for (const [a, b] of points) sign ? pen.fillText(sign, x(a), y(b)) : pen.fillRect(x(a) - 1, y(b) - 1, 2, 2);
      },
    };
  }

  function autocorrelation(chain) {
    const centre = mean(chain);
    const product = (lag) => chain.reduce((sum, v, draw) => sum + (v - centre) * ((chain[draw + lag] ?? centre) - centre), 0);
    const variance = product(0);
    return range(31).map((lag) => [lag, variance ? product(lag) / variance : 1]);
  }

  function density(chain, [low, high], bandwidth) {
    const kernel = (distance) => Math.exp(-0.5 * (distance / bandwidth) ** 2) / (bandwidth * Math.sqrt(2 * Math.PI));
    return range(81).map((place) => low + ((high - low) * place) / 80).map((at) => [at, mean(chain.map((v) => kernel(v - at)))]);
  }

  function draw() {
    const model = models[element("model").selectedIndex];
    const [own, partner] = ["parameter", "partner"].map((name) => model.parameters[element(name).selectedIndex]);
    const [values, others] = [own, partner].map(unpack);
    const length = values.length / model.chains;
    const chains = range(model.chains).map((chain) => values.slice(chain * length, (chain + 1) * length));
    const shade = (chain) => `color-mix(in srgb, ${model.colour}, ${chain % 2 ? "black" : "white"} ${(55 * chain) / model.chains}%)`;
    const centre = mean(values);
    const sd = Math.sqrt(mean(values.map((value) => (value - centre) ** 2)));
    const span = extent(values);
    const densities = chains.map((chain) => density(chain, span, sd * length ** -0.2));
    const lags = chains.map(autocorrelation);

    const trace = plot("trace", "draw", own.name, [0, length], span);
    const curve = plot("density", own.name, "density", span, [0, extent(densities.flat().map((point) => point[1]))[1]]);
    const decay = plot("autocorrelation", "lag", "autocorrelation", [0, 30], [Math.min(-0.1, ...lags.flat().map((point) => point[1])), 1]);
    const pairs = plot("pairs", own.name, partner.name, span, extent(others));
    chains.forEach((chain, number) => {
      trace.line(chain.map((value, place) => [place, value]), shade(number), 0.5);
      curve.line(densities[number], shade(number), 1.5);
      decay.line(lags[number], shade(number), 1.5);
    });
    pairs.marks(values.map((value, place) => [value, others[place]]), `${model.colour}55`);
    trace.marks(model.divergent.map((place) => [place % length, values[place]]), "#000", "×");
    curve.marks(model.divergent.map((place) => [values[place], 0]), "#000", "×");
    pairs.marks(model.divergent.map((place) => [values[place], others[place]]), "#000", "×");
    element("summary").textContent =
      `${own.name}: mean ${written(centre, sd)}, sd ${written(sd, sd)}; ${model.divergent.length} of ${values.length} draws diverged.`;
  }

  function offer(name, choices, selected) {
    element(name).replaceChildren(...choices.map((choice) => new Option(choice.name)));
    element(name).selectedIndex = Math.min(selected, choices.length - 1);
  }

  function showModel() {
    const { parameters } = models[element("model").selectedIndex];
    offer("parameter", parameters, 1);
    offer("partner", parameters, 0);
    draw();
  }

  if (!models.length) return document.getElementById("explorer").remove();
  offer("model", models, 0);
  element("model").onchange = showModel;
  element("parameter").onchange = element("partner").onchange = draw;
  addEventListener("resize", () => element("trace").clientWidth && draw());
  showModel();
})();
