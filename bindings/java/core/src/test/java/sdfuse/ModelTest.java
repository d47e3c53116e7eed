package sdfuse;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static sdfuse.Support.assertClose;
import static sdfuse.Support.assertFails;
import static sdfuse.Support.batch;
import static sdfuse.Support.feed;
import static sdfuse.Support.network;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import onnx.Onnx;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

class ModelTest {
  private final Map<String, INDArray> inputs = feed(batch(5));

  @Test
  void aModelIsTiedToNoSameDiff() {
    SameDiff sd = network();
    INDArray expected = sd.outputSingle(inputs, "out");
    try (Model model = Sdfuse.load(sd.asFlatBuffers(false))) {
      sd.getArrForVarName("w").muli(2);
      assertClose(expected, model.outputSingle(inputs, "out"));
      model.assign("w", sd.getArrForVarName("w").dup('f'));
      assertClose(sd.getArrForVarName("w"), model.value("w"));
      assertClose(sd.outputSingle(inputs, "out"), model.outputSingle(inputs, "out"));
      assertTrue(
          model
              .placeholders()
              .contains(new TensorInfo("in", DataType.FLOAT, List.of(-1L, 3L), false)));
    }
  }

  @Test
  void anOnnxModelRuns() {
    var type = Onnx.TypeProto.newBuilder();
    type.getTensorTypeBuilder()
        .setElemType(Onnx.TensorProto.DataType.FLOAT_VALUE)
        .getShapeBuilder()
        .addDimBuilder()
        .setDimParam("n");
    var file = Onnx.ModelProto.newBuilder().setIrVersion(8);
    file.addOpsetImportBuilder().setVersion(17);
    file.getGraphBuilder().addNodeBuilder().setOpType("Relu").addInput("x").addOutput("y");
    file.getGraphBuilder().addInputBuilder().setName("x").setType(type);
    file.getGraphBuilder().addOutputBuilder().setName("y").setType(type);
    try (Model model = Sdfuse.load(ByteBuffer.wrap(file.build().toByteArray()))) {
      assertEquals("y", model.outputs().get(0).name());
      INDArray y = model.outputSingle(Map.of("x", Nd4j.createFromArray(-1f, 2f)), "y");
      assertClose(Nd4j.createFromArray(0f, 2f), y);
    }
  }

  @Test
  void badFilesNameTheirCause(@TempDir Path folder) {
    assertFails("missing.fb", () -> Sdfuse.load(folder.resolve("missing.fb")));
    ByteBuffer whole = network().asFlatBuffers(false);
    assertFails("cannot load", () -> Sdfuse.load(whole.limit(whole.limit() - 200)));
  }

  @Test
  void aPathWithinAZipFileIsNotTakenForOneOnTheDisk(@TempDir Path folder) throws IOException {
    Path onDisk = folder.resolve("model.fb");
    try (var zip = FileSystems.newFileSystem(folder.resolve("all.zip"), Map.of("create", true));
        Model model = Sdfuse.load(network().asFlatBuffers(false))) {
      Path inZip = zip.getPath(onDisk.toString());
      assertFails("is not in the machine's own file system", () -> model.save(inZip));
      assertFails("is not in the machine's own file system", () -> Sdfuse.load(inZip));
    }
    assertFalse(Files.exists(onDisk));
  }

  @Test
  void aCallNeedsOnlyThePlaceholdersThatItDependsOn() {
    try (Model model = Sdfuse.load(network().asFlatBuffers(false))) {
      assertEquals("in", model.inputsOf(List.of("out"), null).get(0).name());
      assertEquals(1, model.inputsOf(List.of("out"), null).size());
      assertEquals(model.placeholders(), model.inputsOf(null, List.of("w")));
    }
  }

  @Test
  void aClosedModelRefusesEveryCall() {
    Model model = Sdfuse.load(network().asFlatBuffers(false));
    INDArray out = model.outputSingle(inputs, "out");
    model.close();
    model.close();
    assertThrows(IllegalStateException.class, () -> model.output(inputs, "out"));
    assertThrows(IllegalStateException.class, () -> model.step(inputs));
    assertThrows(IllegalStateException.class, () -> model.value("w"));
    assertClose(network().outputSingle(inputs, "out"), out);
  }
}
