import ai.onnxruntime.*;
import java.nio.*;
import java.nio.file.*;
import java.util.*;

/** Runs each model on each line of cases.txt, and prints a line with all its outputs. */
public class Answer {
    static final OrtEnvironment env = OrtEnvironment.getEnvironment();

    static OnnxTensor text(String rows, int width) throws OrtException {
        long[] shape = {rows.length() / width, width};
        return OnnxTensor.createTensor(env, ByteBuffer.wrap(rows.getBytes()), shape, OnnxJavaType.UINT8);
    }

    public static void main(String[] models) throws Exception {
        for (var model : models) {
            var options = new OrtSession.SessionOptions();
            options.setIntraOpNumThreads(1);
            var net = env.createSession(model, options);
            for (var line : Files.readAllLines(Path.of("cases.txt"))) {
                var parts = line.split("\\|", -1);
                var inputs = new HashMap<>(Map.of("fens", text(parts[0], 96), "moves", text(parts[1], 5)));
                for (var name : net.getInputNames()) {
                    if (name.endsWith("rating")) inputs.put(name, OnnxTensor.createTensor(env, new float[] {1200}));
                }
                for (var output : net.run(inputs)) {
                    var numbers = ((OnnxTensor) output.getValue()).getFloatBuffer();
                    while (numbers != null && numbers.hasRemaining()) System.out.print(numbers.get() + " ");
                }
                System.out.println();
            }
        }
    }
}
